"""Small Java projects with one fix: Maven with JUnit 4 and two modules, and Gradle with JUnit 5."""

SOURCE, TEST = "src/main/java/bill/Share.java", "src/test/java/bill/ShareTest.java"
BUGGY = "package bill;\n\npublic class Share {\n  public static int of(int cents, int people) {\n    return cents / people;\n  }\n}\n"
FIXED = BUGGY.replace("cents / people", "(cents + people - 1) / people")
FOUR = "import static org.junit.Assert.*;\nimport org.junit.*;\n"
FIVE = "import static org.junit.jupiter.api.Assertions.*;\nimport org.junit.jupiter.api.*;\n"


def class_of(imports, *methods, name="ShareTest"):
    return f"package bill;\n{imports}\npublic class {name} {{\n" + "".join(f"  {m}\n" for m in methods) + "}\n"


DIVIDES = "@Test public void divides() { assertEquals(2, Share.of(4, 2)); }"
LOSES = "@Test public void losesNoCent() { assertEquals(3, Share.of(5, 2)); }"
REPEATS = "@RepeatedTest(1 + 1) void repeats() {}"


def pom(name, rest):
    parent = "<parent><groupId>demo</groupId><artifactId>all</artifactId><version>1</version></parent>"
    own = "<groupId>demo</groupId><version>1</version>" if name == "all" else parent
    return f'<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>{own}<artifactId>{name}</artifactId>{rest}</project>'


def dependency(group, name, version):
    return f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version></dependency>"


# The style plug-in does not exist, and any warning would fail the build.
PARENT = """<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>
<properties><maven.compiler.release>8</maven.compiler.release></properties>
<build><plugins>
  <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
  <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version>
    <configuration><compilerArgs><arg>-Xlint:all</arg><arg>-Werror</arg></compilerArgs></configuration></plugin>
  <plugin><groupId>demo</groupId><artifactId>checkstyle-of-the-house</artifactId><version>1</version>
    <executions><execution><phase>validate</phase><goals><goal>check</goal></goals></execution></executions></plugin>
</plugins></build>"""
MAVEN = (
    {
        "pom.xml": pom("all", PARENT),
        "core/pom.xml": pom("core", ""),
        "app/pom.xml": pom(
            "app",
            f"<dependencies>{dependency('demo', 'core', 1)}{dependency('junit', 'junit', '4.13.2')}</dependencies>",
        ),
        f"core/{SOURCE}": BUGGY,
        # Too deep for javac's usual stack.
        "core/src/main/java/bill/Sum.java": f"package bill;\nclass Sum {{ int of(int x) {{ return {'x+' * 4000}x; }} }}\n",
        f"app/{TEST}": class_of(FOUR, DIVIDES),
    },
    {f"core/{SOURCE}": FIXED, f"app/{TEST}": class_of(FOUR, DIVIDES, LOSES)},
)
GRADLE = (
    {
        "settings.gradle": "rootProject.name = 'bill'\n",
        "build.gradle": "plugins { id 'java' }\nrepositories { mavenCentral() }\n"
        "dependencies { testImplementation 'org.junit.jupiter:junit-jupiter-api:5.11.4' }\n"
        "test { useJUnitPlatform(); systemProperty 'people', '2' }\n",
        SOURCE: BUGGY,
        TEST: class_of(FIVE, DIVIDES, REPEATS),
    },
    {
        SOURCE: FIXED.replace("{\n  public", "{\n  static int least() {\n    return 3;\n  }\n\n  public"),
        TEST: class_of(
            FIVE,
            DIVIDES,
            REPEATS,
            LOSES.replace("3,", "Share.least(),").replace("5, 2", '5, Integer.getInteger("people")'),
        ),
    },
)
