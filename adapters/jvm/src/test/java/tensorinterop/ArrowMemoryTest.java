package tensorinterop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.Test;

class ArrowMemoryTest {
  public static void main(String[] arguments) throws IOException {
    ArrowRecords.open(Path.of(arguments[0])).read();
  }

  @Test
  void aJvmWithoutTheFlagIsToldOfIt() throws IOException {
    var command =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-cp",
            System.getProperty("java.class.path"),
            ArrowMemoryTest.class.getName(),
            Vectors.FOLDER.resolve("bool.arrow").toString());
    command.environment().keySet().removeAll(Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"));
    String printed = new String(command.start().getErrorStream().readAllBytes(), UTF_8);
    assertTrue(printed.contains("with --add-opens=java.base/java.nio=ALL-UNNAMED"), printed);
    assertEquals(false, printed.contains("damaged"), printed);
  }
}
