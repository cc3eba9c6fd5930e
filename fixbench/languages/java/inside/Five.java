import java.net.URLDecoder;
import java.util.List;
import java.util.regex.*;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.platform.engine.*;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.*;
import org.junit.platform.launcher.core.*;

/** Runs the tests of JUnit 5 and later, and the older ones where the project has the vintage engine. */
public class Five implements Results.Driver {
  public static class MustFail {
    @Test void equal() { Assertions.assertEquals("a", "b"); }
    @Test void holds() { Assertions.assertTrue(false); }
    @Test void keyword() { assert false; }
  }

  private static final Pattern SEGMENT = Pattern.compile("\\[([^:]+):([^\\]]*)\\]");

  public Class<?> mustFail() {
    return MustFail.class;
  }

  /** A case goes by its number, since its display name may hold an address or the time. */
  private static String id(String uniqueId) {
    String className = "", name = "";
    for (Matcher segment = SEGMENT.matcher(uniqueId); segment.find(); ) {
      String kind = segment.group(1), value = URLDecoder.decode(segment.group(2));
      if (kind.equals("class") || kind.equals("runner") || kind.equals("class-template")) className = value;
      else if (kind.startsWith("nested-class")) className += "$" + value;
      else if (kind.equals("test")) name = value.replaceFirst("\\([\\w.$]+\\)$", "");
      else if (value.startsWith("#")) name += "[" + value.substring(1) + "]";
      else if (!kind.equals("engine")) name += value.replace("()", "").replaceAll("\\b([a-z]\\w*\\.)+", "");
    }
    return Results.id(className, name);
  }

  public void run(List<Class<?>> classes, Results results) {
    String excluded = System.getProperty("fixbench.excluded", "");
    for (Class<?> type : classes) {
      PostDiscoveryFilter filter = test -> FilterResult.includedIf(!results.crashedBefore(id(test.getUniqueId().toString())));
      LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request()
          .selectors(DiscoverySelectors.selectClass(type))
          .filters(filter)
          .configurationParameter("junit.jupiter.execution.parallel.enabled", "false")
          .configurationParameter("junit.jupiter.execution.order.random.seed", "0");
      if (!excluded.isEmpty()) request.filters(TagFilter.excludeTags(excluded.split(" *, *")));
      results.running(Results.id(type.getName(), ""));
      try {
        launcher.execute(request.build(), listener(results));
      } catch (RuntimeException error) {
        results.end(Results.id(type.getName(), "discovery"), "fail", error);
      }
    }
  }

  private final Launcher launcher = LauncherFactory.create();

  private static TestExecutionListener listener(Results results) {
    return new TestExecutionListener() {
      private TestPlan plan;

      /** What happens to a class happens to those of its tests that have not ended. */
      private void end(TestIdentifier test, String status, Throwable error) {
        if (test.isTest()) results.end(id(test.getUniqueId()), status, error);
        for (TestIdentifier inner : plan.getChildren(test)) {
          if (!status.equals("pass") && !results.has(id(inner.getUniqueId()))) end(inner, status, error);
        }
      }

      @Override public void testPlanExecutionStarted(TestPlan started) { plan = started; }
      @Override public void executionSkipped(TestIdentifier test, String reason) { end(test, "skip", null); }

      @Override public void executionStarted(TestIdentifier test) {
        // A single case cannot be left out, so its method is.
        if (test.isTest()) results.running(id(test.getUniqueId()).replaceFirst("(\\[\\d+\\])+$", ""));
      }

      @Override public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        String status = result.getStatus().name();
        end(test, status.equals("SUCCESSFUL") ? "pass" : status.equals("ABORTED") ? "skip" : "fail", result.getThrowable().orElse(null));
      }
    };
  }
}
