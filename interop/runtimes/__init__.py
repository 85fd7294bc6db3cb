"""Finding, installing, building and running the Java, C# and Go adapters."""
