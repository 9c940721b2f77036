"""What scores a hypothesis."""
