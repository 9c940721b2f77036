from topicmt.cli import main

main()
