"""The Spark stages. The only package that imports pyspark."""
