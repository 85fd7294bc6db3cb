"""Projects that build and train in another language: `interop new`.

Each language is a module here with `COMMAND`, which trains, and `write(project)`.
"""

LANGUAGES = ("java", "go", "csharp")
