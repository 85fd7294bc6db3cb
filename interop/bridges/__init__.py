"""Arrays to and from the JVM and .NET, within this process."""
