"""Examples: named inputs and targets of any fixed shape (`schemas/examples.md`)."""
