package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// browser drives Chromium through its DevTools pipe, so it needs no port.
type browser struct {
	*testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	heard    []devtoolsMessage // events
}

type devtoolsMessage struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func startBrowser(t *testing.T) *browser {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 { // for whom Chromium does not start otherwise
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
	t.Cleanup(cancel)
	chromium := exec.CommandContext(ctx, requireProgram(t, "chromium"), args...)
	theirCommands, commands, errCommands := os.Pipe()
	replies, theirReplies, errReplies := os.Pipe()
	chromium.ExtraFiles = []*os.File{theirCommands, theirReplies}
	// Wait then lasts until every child has gone, and let go of the profile.
	var log strings.Builder
	chromium.Stderr, chromium.WaitDelay = &log, 10*time.Second
	if err := cmp.Or(errCommands, errReplies, chromium.Start()); err != nil {
		t.Fatal(err)
	}
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		commands.Close() // on which Chromium quits
		if err := chromium.Wait(); t.Failed() {
			t.Log(err, &log)
		}
		replies.Close()
	})
	b := &browser{T: t, commands: commands, replies: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", map[string]any{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		b.call(domain+".enable", nil, new(any))
	}
	return b
}

func (b *browser) call(method string, params map[string]any, result any) {
	b.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
		Session string         `json:"sessionId,omitempty"`
	}{b.lastID, method, params, b.session})
	if err == nil {
		_, err = b.commands.Write(append(command, 0))
	}
	for err == nil {
		var reply devtoolsMessage
		if reply, err = b.receive(); err == nil && reply.ID == b.lastID {
			if json.Unmarshal(reply.Result, result) != nil {
				b.Fatalf("%s: %s", method, reply.Error)
			}
			return
		}
		b.heard = append(b.heard, reply)
	}
	b.Fatalf("%s: %v", method, err)
}

func (b *browser) receive() (message devtoolsMessage, err error) {
	text, err := b.replies.ReadBytes(0)
	if err == nil {
		err = json.Unmarshal(text[:len(text)-1], &message)
	}
	return message, err
}

// open loads a file, and returns its text, what it logged and what else it asked for.
func (b *browser) open(path string) (text string, logged, requested []string) {
	b.Helper()
	b.heard = nil
	b.call("Page.navigate", map[string]any{"url": "file://" + path}, new(any))
	var page struct{ Result struct{ Value string } }
	b.call("Runtime.evaluate", map[string]any{"awaitPromise": true, "expression": `
		new Promise(loaded => document.readyState == "complete" ? loaded() : addEventListener("load", loaded))
			.then(() => new Promise(drawn => setTimeout(drawn, 200))).then(() => document.body.innerText)`}, &page)
	for _, event := range b.heard {
		switch event.Method {
		case "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown":
			logged = append(logged, string(event.Params))
		case "Network.requestWillBeSent":
			var sent struct{ Request struct{ URL string } }
			if json.Unmarshal(event.Params, &sent) != nil || sent.Request.URL != "file://"+path && sent.Request.URL != "data:," {
				requested = append(requested, sent.Request.URL)
			}
		}
	}
	return page.Result.Value, logged, requested
}

// evaluate decodes the value of a JavaScript expression in the open page.
func (b *browser) evaluate(expression string, value any) {
	b.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", map[string]any{"expression": expression, "returnByValue": true}, &reply)
	if reply.ExceptionDetails != nil || json.Unmarshal(reply.Result.Value, value) != nil {
		b.Fatalf("%.80s gave %s%s", expression, reply.Result.Value, reply.ExceptionDetails)
	}
}

// emulate lays the page out for a "screen" or for "print", for a reader who
// prefers the "light" or the "dark" scheme.
func (b *browser) emulate(media string, widthPixels int, scheme string) {
	b.Helper()
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": widthPixels, "height": 800, "deviceScaleFactor": 1, "mobile": false}, new(any))
	b.call("Emulation.setEmulatedMedia", map[string]any{
		"media": media, "features": []map[string]string{{"name": "prefers-color-scheme", "value": scheme}},
	}, new(any))
}

func TestExternalChromiumOpensTheReportOffline(t *testing.T) {
	b := startBrowser(t)
	s, folders := runAwkwardNames(t)
	if _, logged, requested := b.open(s.write("faulty.html", `<img src="missing.png">`)); len(logged) == 0 || len(requested) == 0 {
		t.Fatalf("a faulty page went unnoticed: %v, %v", logged, requested)
	}
	for name, workload := range map[string]string{"congested": congestedScene, "pipeline": pipelineScene} {
		s.write("workload.txt", workload)
		s.run(0, name)
	}
	for name, c := range map[string]struct{ folders, want []string }{
		"congested.html":  {[]string{s.path("congested")}, []string{"ECN marks", "ToR → spine"}},
		"pipeline.html":   {[]string{s.path("pipeline")}, []string{"Pipeline bubble", "stage 1, rank 8"}},
		"comparison.html": {append(folders, s.path("pipeline")), append(awkwardNames(), "3 others tie for the shortest step")},
	} {
		s.weft(0, append([]string{"report", "-o", s.path(name)}, c.folders...)...)
		text, logged, requested := b.open(s.path(name))
		s.wantIn(text, c.want...)
		if len(logged)+len(requested) > 0 {
			t.Errorf("%s logged %v and asked for %v", name, logged, requested)
		}
	}
}
