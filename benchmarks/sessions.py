"""An agent's session against an empty container, and a relayed call against a direct one.

python -m benchmarks.sessions SET [--sandbox NAME]
"""

import argparse
import json
import statistics
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fixbench
from benchmarks.timing import alternate, run, scratch

CALLS = 50
# A request as large as an agent's, well into its work.
CLIENT = f"""
printf '{{"messages": ["%0100000d"]}}' 0 >"$HOME/body"
for _ in $(seq {CALLS}); do curl -s -o /dev/null -w '%{{time_total}}\\n' "$OPENAI_BASE_URL/chat/completions" -d @"$HOME/body"; done
"""


class Answering(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps({"choices": [{"message": {"content": "x" * 2000}, "finish_reason": "stop"}]}).encode()
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    def log_message(self, *_):
        pass


def median_ms(output):
    times = [1000 * float(line) for line in output.split()]
    assert len(times) == CALLS, output
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set")
    parser.add_argument("--sandbox", default="docker")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    task = fixbench.load_tasks(args.set)[0]
    with fixbench.Grader(sandbox=args.sandbox) as grader:

        def session():
            with fixbench.Episode(task, grader) as episode:
                episode.run("true")

        session()
        empty = ["docker", "run", "--rm", "--network", "none", task.environment.image, "true"]
        medians, _ = alternate({"empty container": lambda: run(*empty), "session": session}, args.rounds)
    print(f"session / empty container, start to end: {medians['session'] / medians['empty container']:.2f}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Answering) as server, scratch() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, output = f"http://127.0.0.1:{server.server_port}/v1", folder()
        variables = {"OPENAI_BASE_URL": url, "HOME": str(folder())}
        direct = median_ms(subprocess.check_output(["bash", "-c", CLIENT], env=variables, text=True))
        fixbench.evaluate(
            args.set, model="openai/m", base_url=url, agent_command=CLIENT, limit=1, output=output, sandbox=args.sandbox
        )
        relayed = median_ms(next(output.glob("attempts/*/0/transcript.txt")).read_text())
        server.shutdown()
    print(f"a call: {direct:.1f} ms direct, {relayed:.1f} ms relayed, {relayed - direct:.1f} ms added")


if __name__ == "__main__":
    main()
