"""A set with real commits and patches, for commands that run no tests."""

from tests.support.history import History
from tests.support.sets import make_set, make_task

FIX = "return sum(prices) - discount_for(prices)"
REPORT = "The total is too high when the cart holds a coupon. It should be 7, but I get 10."


def make_fixes(folder, messages, **fields):
    """One task for each message, stored as before tasks had a `commit_message`. Returns the set's folder."""
    history, tasks = History(folder / "shop"), []
    for number, message in enumerate(messages):
        base = history.commit("Add a cart", {f"cart{number}.py": "def total(prices):\n    return sum(prices)\n"})
        test = f"def test_coupon():\n    assert total([10]) == {7 + number}\n"
        fix = history.commit(message, {f"cart{number}.py": f"def total(prices):\n    {FIX}\n", "test_cart.py": test})
        own = {
            "language": "python",
            "base_commit": base,
            "base_tree": history.git("rev-parse", f"{base}^{{tree}}"),
            "fix_commit": fix,
            "patch": history.git("diff", base, fix, "--", f"cart{number}.py") + "\n",
            "test_patch": history.git("diff", base, fix, "--", "test_cart.py") + "\n",
            "source_files": [f"cart{number}.py"],
            "problem_statement": "" if "#" in message else message,
        }
        tasks.append(make_task(number, **own | fields))
    return make_set(folder / "set", tasks, repo_paths={"sample/shop": str(history.path)})
