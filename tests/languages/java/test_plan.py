"""What a build's files say of its JDK and its tests."""

import pytest

from fixbench.languages.java import maven, toolchain
from fixbench.tasks.tree import File
from tests.support.java import pom


@pytest.mark.parametrize(
    ("text", "gradle", "jdk"),
    [
        ("<maven.compiler.release>8</maven.compiler.release>", (), 17),
        ("<source>1.6</source>", (), 11),
        ("<java.version>21</java.version>", (), 21),
        ("sourceCompatibility = JavaVersion.VERSION_1_8", (6, 8), 11),
        ("languageVersion = JavaLanguageVersion.of(11)", (8, 14), 11),
    ],
)
def test_the_jdk_compiles_the_release_and_runs_that_gradle(text, gradle, jdk):
    assert toolchain.choose(text, "2025-03-01", [], gradle)[0] == jdk


def test_no_spelling_of_werror_is_left():
    strict = "<a><arg>-Werror</arg><compilerArgument>-Xlint:all -Werror</compilerArgument><failOnWarning/></a>"
    assert b"<a><compilerArgument>-Xlint:all</compilerArgument></a>" in maven.without_checks(
        pom("all", strict).encode()
    )


def test_surefires_settings_lose_only_what_cannot_be_known():
    settings = """<includes><include>**/*Test.java, **/*Spec.java</include></includes><excludes><exclude/></excludes>
    <argLine>@{agent} --add-opens ${unknown}/a=b -Dx="a ${b}"</argLine>"""
    plugin = f"<plugin><artifactId>maven-surefire-plugin</artifactId><configuration>{settings}</configuration></plugin>"
    tree = {
        "pom.xml": File(
            pom("all", f"<properties><b>c</b></properties><build><plugins>{plugin}</plugins></build>").encode()
        )
    }
    assert maven.surefire_of(tree, "app") == maven.Surefire(["**/*Test.java", "**/*Spec.java"], [], ["-Dx=a c"])
