"""The demo's scripted replies to the Go sample's tasks, behind a server that counts."""

from fixbench.tasks.sets import open_set
from tests.support.openai_server import OpenAIServer


class Scripted(OpenAIServer):
    """Answers by the task and the round, however often and in whatever order it is asked."""

    def __init__(self, task_set, replies):
        super().__init__(self.reply)
        self.tasks, self.replies = open_set(task_set).tasks, replies
        self.command = ["evaluate", task_set, "--arm", "edit-loop", "--model", "openai/scripted"]
        self.watched, self.asked_again = None, []

    def reply(self, request):
        messages = request.json["messages"]
        task = next(task for task in self.tasks if any(task.problem_statement in m["content"] for m in messages))
        number = sum(message["role"] == "assistant" for message in messages)
        if self.watched:
            self.asked_again += self.watched.glob(f"attempts/{task.instance_id}/*/round-{number}.reply.json")
        return self.replies[task.fix_commit][number]

    def evaluate(self, run):
        self.watched, self.asked_again = run, []
        return [*self.command, "--base-url", self.url, "-o", run]
