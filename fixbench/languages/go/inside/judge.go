// Go's judge, as fixbench/languages/judge.py describes it. It builds with Go 1.16 and the standard library.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
)

const maxCrashes, maxLimits, maxOutput, maxLog = 40, 3, 20000, 200000

// A binary's Command is shell text that runs it under test2json.
type binary struct{ Unit, ImportPath, File, Command string }

// The plan, and how far the first of its binaries has come.
var plan struct {
	Binaries                     []binary
	CanSkip, OneAtATime, Listing bool
	Crashed                      []string
	Limits                       int
}

// What one test process reported.
type process struct {
	statuses       map[string]string
	outputs        map[string][]string
	tests, running []string
	log            []string
	lastFailed     string
	// Panicked: the testing package reported a test as failed before it let the panic end the process.
	finished, panicked bool
}

func say(kind, name, unit, doubt, text string) {
	fields := strings.NewReplacer("\x00", "")
	fmt.Printf("%s\x00%s\x00%s\x00%s\x00%s\x00", kind, fields.Replace(name), unit, doubt, fields.Replace(text))
}

func shortened(lines []string, limit int) string {
	text := strings.Join(lines, "")
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:])
}

func without(names []string, unwanted ...string) (kept []string) {
	for _, name := range names {
		if !has(unwanted, name) {
			kept = append(kept, name)
		}
	}
	return kept
}

func has(names []string, wanted string) bool {
	return strings.Contains("\n"+strings.Join(names, "\n")+"\n", "\n"+wanted+"\n")
}

func top(test string) string { return strings.SplitN(test, "/", 2)[0] }

func (p *process) set(test, status string) {
	if p.statuses[test] == "" {
		p.tests = append(p.tests, test)
	}
	if p.statuses[test] != "fail" {
		p.statuses[test] = status
	}
}

func read(text, mustFail string) *process {
	p := &process{statuses: map[string]string{}, outputs: map[string][]string{}}
	announced := map[string]bool{}
	for _, line := range strings.Split(text, "\n") {
		var event struct{ Action, Test, Output string }
		if json.Unmarshal([]byte(line), &event) != nil && line != "" {
			event.Action, event.Output = "output", line+"\n"
		}
		switch action, test, said := event.Action, event.Test, event.Output; {
		case action == "output":
			p.panicked = p.panicked || strings.Contains(said, "[recovered")
			p.finished = p.finished || test == "" && (said == "FAIL\n" || said == "PASS\n")
			if words := strings.TrimSpace(said); strings.HasPrefix(words, "--- ") && len(words) > 8 {
				announced[strings.ToLower(words[4:8])+test] = true // As in `--- PASS`.
			}
			if !strings.HasPrefix(said, "=== ") && !strings.HasPrefix(said, "--- PASS") && !strings.Contains(said, mustFail+" (") {
				p.log, p.outputs[test] = append(p.log, said), append(p.outputs[test], said)
			}
		case test == "" || (action == "pass" || action == "fail") && !announced[action+test]:
			// When a process ends early, test2json gives its exit status to whichever test spoke last.
		case action == "run" || action == "cont":
			p.running = append(without(p.running, test), test)
			p.finished, p.panicked, p.lastFailed = false, false, ""
		case action == "pause":
			p.running = without(p.running, test)
		case action == "pass" || action == "fail" || action == "skip":
			p.running = without(p.running, test)
			p.set(test, action)
			if action == "fail" {
				p.lastFailed = test
			}
		}
	}
	return p
}

// The top-level tests that may have ended the process.
func (p *process) culprits() (tops []string) {
	tests := p.running
	if p.lastFailed != "" && (p.panicked || len(tests) == 0) {
		tests = []string{p.lastFailed}
	} else if plan.OneAtATime && len(tests) > 0 {
		tests = tests[len(tests)-1:]
	}
	for _, test := range tests {
		if !p.finished && !has(tops, top(test)) {
			tops = append(tops, top(test))
		}
	}
	return tops
}

// Reports on one process, and returns the tests that newly ended it.
func judge(b binary, output, limit string) []string {
	name, _ := os.ReadFile(b.File + ".must-fail")
	p, mustFail, doubt := read(output, string(name)), string(name), ""
	if p.statuses[mustFail] != "fail" {
		doubt = "A test that must fail did not fail."
	}
	culprits, ended := p.culprits(), map[string]bool{}
	for _, test := range append(p.culprits(), p.running...) {
		if ended[test] = has(culprits, top(test)); ended[test] {
			p.set(test, "fail")
		}
	}
	cause, ending := shortened(p.log, maxOutput), p.outputs[""]
	if limit != "" {
		cause, ending = "It met the "+limit+" limit.", append(ending, "Stopped at the "+limit+" limit.\n")
	}
	if len(p.tests) == 0 && !p.finished {
		say("broken", "", b.Unit, "", "The tests ended before the first one ran. "+cause)
	}
	for _, test := range p.tests {
		var lines []string
		if ended[test] {
			lines = append(p.outputs[test], ending...)
		} else if p.statuses[test] == "fail" {
			lines = p.outputs[test]
		}
		if top(test) != mustFail {
			say(p.statuses[test], b.ImportPath+"::"+test, b.Unit, doubt, shortened(lines, maxOutput))
		}
	}
	say("log", "", "", "", shortened(p.log, maxLog))
	culprits = without(without(culprits, mustFail), plan.Crashed...)
	for _, test := range culprits {
		say("ended", b.ImportPath+"::"+test, "", "", "")
	}
	return culprits
}

// Asks for a run of the first binary that was built. Given a flag, it is for the tests with these names.
func ask(kind, flag string, names []string) {
	for ; len(plan.Binaries) > 0; plan.Binaries = plan.Binaries[1:] {
		if _, err := os.Stat(plan.Binaries[0].File + ".must-fail"); err == nil {
			command := plan.Binaries[0].Command
			if plan.OneAtATime {
				command += " -test.parallel=1"
			}
			if flag != "" {
				command += fmt.Sprintf(" '%s=^(%s)$'", flag, strings.ReplaceAll(strings.Join(names, "|"), "'", ""))
			}
			say(kind, "", "", "", command)
			return
		}
	}
}

func askAgain(kind string) {
	if len(plan.Crashed) == 0 {
		ask(kind, "", nil)
	} else if plan.Listing = !plan.CanSkip; plan.Listing {
		ask(kind, "-test.list", []string{".*"})
	} else {
		ask(kind, "-test.skip", plan.Crashed)
	}
}

// A package's tests run again without each that ends the process.
func step(output, limit string) {
	if plan.Listing {
		plan.Listing = false
		listed := regexp.MustCompile(`(?m)^[\pL\pN_]+$`).FindAllString(strings.Join(read(output, "").log, ""), -1)
		ask("next", "-test.run", without(listed, plan.Crashed...))
		return
	}
	culprits := judge(plan.Binaries[0], output, limit)
	if len(culprits) > 1 && !plan.OneAtATime {
		plan.OneAtATime = true // To see which it was.
		askAgain("retry")
		return
	}
	plan.Crashed = append(plan.Crashed, culprits...)
	if limit != "" {
		plan.Limits++
	}
	if len(culprits) == 0 || len(plan.Crashed) > maxCrashes || plan.Limits >= maxLimits {
		plan.Binaries, plan.OneAtATime, plan.Crashed, plan.Limits = plan.Binaries[1:], false, nil, 0
	}
	askAgain("next")
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// Its arguments are a file to keep the plan in, and then `start`, or a command's exit code and limit.
func main() {
	given, err := io.ReadAll(os.Stdin)
	must(err)
	if os.Args[2] == "start" {
		must(json.Unmarshal(given, &plan))
		askAgain("next")
	} else {
		kept, _ := os.ReadFile(os.Args[1])
		must(json.Unmarshal(kept, &plan))
		step(string(given), os.Args[3])
	}
	kept, _ := json.Marshal(plan)
	must(os.WriteFile(os.Args[1], kept, 0o600))
}
