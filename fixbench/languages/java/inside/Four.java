import java.util.Arrays;
import java.util.List;
import org.junit.Assert;
import org.junit.Test;
import org.junit.runner.*;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.*;

/** Runs the tests of JUnit 3 and 4. */
public class Four implements Results.Driver {
  public static class MustFail {
    @Test public void equal() { Assert.assertEquals("a", "b"); }
    @Test public void holds() { Assert.assertTrue(false); }
    @Test public void old() { junit.framework.Assert.assertEquals(1, 2); }
    @Test public void keyword() { assert false; }
  }

  public Class<?> mustFail() {
    return MustFail.class;
  }

  private static String id(Description test) {
    return Results.id(test.getClassName(), test.getMethodName() == null ? "" : test.getMethodName());
  }

  private static boolean hasTests(Class<?> type) {
    try {
      return junit.framework.Test.class.isAssignableFrom(type)
          || type.isAnnotationPresent(RunWith.class)
          || Arrays.stream(type.getMethods()).anyMatch(each -> each.isAnnotationPresent(Test.class) || each.getName().equals("suite"));
    } catch (LinkageError error) {
      return false;
    }
  }

  public void run(List<Class<?>> classes, Results results) {
    JUnitCore core = new JUnitCore();
    core.addListener(new RunListener() {
      /** What happens to a class happens to those of its tests that have not ended. */
      private void end(Description test, String status, Throwable error) {
        if (test.getMethodName() != null) results.end(id(test), status, error);
        for (Description inner : test.getChildren()) if (!results.has(id(inner))) end(inner, status, error);
      }

      @Override public void testStarted(Description test) { results.running(id(test)); }
      @Override public void testFinished(Description test) { end(test, "pass", null); }
      @Override public void testIgnored(Description test) { end(test, "skip", null); }
      @Override public void testAssumptionFailure(Failure failure) { end(failure.getDescription(), "skip", null); }
      @Override public void testFailure(Failure failure) { end(failure.getDescription(), "fail", failure.getException()); }
    });
    for (Class<?> type : classes) {
      if (!hasTests(type)) continue;
      results.running(Results.id(type.getName(), ""));
      core.run(Request.aClass(type).filterWith(new Filter() {
        @Override public boolean shouldRun(Description test) { return !results.crashedBefore(id(test)); }
        @Override public String describe() { return "those that did not crash"; }
      }));
    }
  }
}
