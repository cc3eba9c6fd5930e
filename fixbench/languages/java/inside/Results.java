import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.*;

/** Results FOLDER UNIT CLASSES DRIVER...: runs a module's tests, and writes the judge's rows once all have ended. */
public class Results {
  interface Driver {
    void run(List<Class<?>> classes, Results results);

    Class<?> mustFail();
  }

  private static final List<String> WORST_FIRST = Arrays.asList("fail", "skip", "pass");
  private static final String[] ASSERTIONS = {
    "org/junit", "junit", "org/opentest4j", "org/hamcrest", "org/assertj", "com/google/common/truth", "org/mockito"
  };

  private final Map<String, String[]> ends = new LinkedHashMap<>();
  private final Path folder;
  private final List<String> crashed;

  Results(Path folder) throws Exception {
    this.folder = folder;
    crashed = Files.readAllLines(folder.resolve("crashed"), UTF_8);
  }

  static String id(String className, String name) {
    return (className + "::" + name).replace("\n", "\\n").replace("\r", "\\r").replace("\0", "");
  }

  boolean crashedBefore(String id) {
    return crashed.contains(id);
  }

  void running(String id) {
    try {
      Files.write(folder.resolve("running"), id.getBytes(UTF_8));
    } catch (Exception error) {
      // A test that interrupts its thread makes this fail, and a crash is then charged to an earlier one.
    }
  }

  boolean has(String id) {
    return ends.containsKey(id);
  }

  synchronized void end(String id, String status, Throwable error) {
    StringWriter text = new StringWriter();
    if (error != null) error.printStackTrace(new PrintWriter(text));
    if (!has(id) || WORST_FIRST.indexOf(status) < WORST_FIRST.indexOf(ends.get(id)[0])) {
      ends.put(id, new String[] {status, text.toString().replace("\0", "")});
    }
  }

  /** The project's own classes come before the libraries, and so could stand in for them. */
  private static String shadowed() throws Exception {
    for (String entry : System.getProperty("java.class.path").split(":")) {
      for (String library : ASSERTIONS) {
        Path top = Paths.get(entry);
        if (!Files.isDirectory(top.resolve(library))) continue;
        for (Object file : Files.walk(top.resolve(library)).filter(Files::isRegularFile).toArray()) {
          String name = top.relativize((Path) file).toString();
          for (URL place : Collections.list(ClassLoader.getSystemResources(name))) {
            if (place.getProtocol().equals("jar")) return name + " is the project's own.";
          }
        }
      }
    }
    return "";
  }

  public static void main(String[] words) throws Exception {
    Path folder = Paths.get(words[0]);
    Results results = new Results(folder);
    List<Class<?>> classes = new ArrayList<>();
    for (String name : Files.readAllLines(Paths.get(words[2]), UTF_8)) {
      try {
        Class<?> found = Class.forName(name, false, ClassLoader.getSystemClassLoader());
        if (!Modifier.isAbstract(found.getModifiers()) && !results.crashedBefore(id(name, ""))) classes.add(found);
      } catch (ClassNotFoundException | LinkageError error) {
        // The build leaves it out.
      }
    }
    List<Driver> drivers = new ArrayList<>();
    for (String name : Arrays.copyOfRange(words, 3, words.length)) drivers.add((Driver) Class.forName(name).getConstructor().newInstance());
    for (Driver driver : drivers) driver.run(classes, results);
    String doubt = shadowed();
    for (Driver driver : drivers) {
      Results last = new Results(folder);
      if (driver.mustFail() == null) continue;
      driver.run(Collections.singletonList(driver.mustFail()), last);
      if (last.ends.isEmpty() || last.ends.values().stream().anyMatch(end -> !end[0].equals("fail"))) {
        doubt = "A test that must fail did not fail.";
      }
    }
    StringBuilder rows = new StringBuilder();
    for (Map.Entry<String, String[]> end : results.ends.entrySet()) {
      rows.append(String.join("\0", end.getValue()[0], end.getKey(), words[1], doubt, end.getValue()[1])).append('\0');
    }
    Thread.interrupted();
    Files.write(folder.resolve("rows"), rows.toString().getBytes(UTF_8));
    Runtime.getRuntime().halt(0); // A thread that a test left running would keep the process.
  }
}
