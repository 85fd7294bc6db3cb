import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import javax.tools.ToolProvider;

/** Compiles and trains several projects in one JVM, against the library on its class path. */
public final class TrainEach {
  public static void main(String[] folders) throws Exception {
    for (String folder : folders) {
      Path sources = Path.of(folder, "src/main/java");
      String[] options = {
        "-proc:none", "-d", folder, sources + "/Train.java", sources + "/Network.java"
      };
      if (ToolProvider.getSystemJavaCompiler().run(null, null, null, options) != 0) {
        System.exit(1);
      }
      System.out.println("project " + Path.of(folder).getFileName());
      try (var classes = new URLClassLoader(new URL[] {Path.of(folder).toUri().toURL()})) {
        Object arguments = new String[] {folder, "6"};
        classes.loadClass("Train").getMethod("main", String[].class).invoke(null, arguments);
      }
    }
  }
}
