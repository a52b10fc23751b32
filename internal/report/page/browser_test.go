package page

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var (
	chromium    = flag.String("chromium", "", "run the pages in this Chromium `program`")
	pages       = flag.String("pages", "", "the `folder` of pages that the command wrote")
	screenshots = flag.String("screenshots", "", "keep pictures of the pages in this `folder`")
)

// object is JSON whose shape the DevTools protocol gives, hence any.
type object = map[string]any

// A browser is a headless Chromium with one tab, driven through a pipe. It fails the test on
// anything in the console, on a dialog, and on a request for anything but the page.
type browser struct {
	t       *testing.T
	in      *os.File
	out     *os.File
	replies *bufio.Reader
	session string
	lastID  int
	url     string
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	if *chromium == "" {
		t.Skip("a browser is slow to start, so this needs the flag -chromium, as .ci/checks/pages gives it")
	}
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(), "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--hide-scrollbars", "--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	theirIn, in, err := os.Pipe()
	must(t, err)
	out, theirOut, err := os.Pipe()
	must(t, err)
	cmd := exec.Command(*chromium, args...)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	cmd.Stderr, cmd.WaitDelay = new(strings.Builder), 10*time.Second // so that Wait outlasts its children
	must(t, cmd.Start())
	must(t, theirIn.Close())
	must(t, theirOut.Close())
	t.Cleanup(func() {
		defer time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = in.Close() // which asks it to leave
		_ = cmd.Wait()
		_ = out.Close()
	})

	b := &browser{t: t, in: in, out: out, replies: bufio.NewReader(out)}
	target := call[struct{ TargetID string }](b, "Target.createTarget", object{"url": "about:blank"})
	b.session = call[struct{ SessionID string }](b, "Target.attachToTarget", object{"targetId": target.TargetID, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.do(domain+".enable", object{})
	}
	b.resize(1280, 800)
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

// receive returns the next message, after judging it if it is an event.
func (b *browser) receive() message {
	b.t.Helper()
	must(b.t, b.out.SetReadDeadline(time.Now().Add(2*time.Minute)))
	text, err := b.replies.ReadBytes(0)
	must(b.t, err)
	var m message
	must(b.t, json.Unmarshal(text[:len(text)-1], &m))
	switch m.Method {
	case "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded", "Page.javascriptDialogOpening":
		b.t.Fatalf("%s: %s", m.Method, m.Params)
	case "Network.requestWillBeSent":
		var sent struct{ Request struct{ URL string } }
		must(b.t, json.Unmarshal(m.Params, &sent))
		if url := sent.Request.URL; url != b.url && !strings.HasPrefix(url, "data:") {
			b.t.Errorf("the page asked for %s", url)
		}
	}
	return m
}

func call[R any](b *browser, method string, params object) R {
	b.t.Helper()
	b.lastID++
	request := object{"id": b.lastID, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, err := json.Marshal(request)
	must(b.t, err)
	_, err = b.in.Write(append(text, 0))
	must(b.t, err)
	m := b.receive()
	for m.ID != b.lastID {
		m = b.receive()
	}
	if m.Error != nil {
		b.t.Fatalf("%s: %s", method, m.Error)
	}
	var result R
	must(b.t, json.Unmarshal(m.Result, &result))
	return result
}

func (b *browser) do(method string, params object) {
	b.t.Helper()
	call[struct{}](b, method, params)
}

func (b *browser) resize(width, height int) {
	b.do("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// open shows a page, as a function that makes one returns it.
func (b *browser) open(page []byte, err error) {
	b.t.Helper()
	must(b.t, err)
	path := filepath.Join(b.t.TempDir(), "page.html")
	must(b.t, os.WriteFile(path, page, 0o644))
	b.url = "file://" + path
	b.do("Page.navigate", object{"url": b.url})
	for b.eval(`document.readyState + location.href`) != "complete"+b.url {
		time.Sleep(10 * time.Millisecond)
	}
	b.settle()
}

// eval returns the value of a JavaScript expression, as a string.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	r := call[struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}](b, "Runtime.evaluate", object{"expression": "(async () => String(await (" + expression + ")))()", "awaitPromise": true})
	if r.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, r.ExceptionDetails)
	}
	return r.Result.Value
}

// settle waits until all that is in sight has been drawn.
func (b *browser) settle() {
	b.t.Helper()
	b.eval(`(async () => {
		for (let idleFrames = 0; idleFrames < 3; idleFrames++) {
			await new Promise(requestAnimationFrame);
			if ([...document.querySelectorAll("[aria-busy=true]")].some((node) => visibleHeight(node) > 0)) idleFrames = 0;
		}
	})()`)
}

func (b *browser) press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		b.do("Input.dispatchKeyEvent", object{"type": "keyDown", "key": key})
		b.do("Input.dispatchKeyEvent", object{"type": "keyUp", "key": key})
	}
	b.settle()
}

func (b *browser) scrollTo(selector string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`document.querySelector(%q).scrollIntoView()`, selector))
	b.settle()
}

// mouse sends a mouse event to a point of an element, given as shares of its width and height.
func (b *browser) mouse(event, selector string, x, y float64) {
	b.t.Helper()
	var box struct{ X, Y, Width, Height float64 }
	must(b.t, json.Unmarshal([]byte(b.eval(fmt.Sprintf(`JSON.stringify(document.querySelector(%q).getBoundingClientRect())`, selector))), &box))
	b.do("Input.dispatchMouseEvent", object{"type": event, "x": box.X + x*box.Width, "y": box.Y + y*box.Height, "button": "left", "clickCount": 1})
	b.settle()
}

// want checks the text of the elements that match a selector, joined by bars.
func (b *browser) want(selector, want string) {
	b.t.Helper()
	if got := b.text(selector); got != want {
		b.t.Errorf("%s:\n got %q\nwant %q", selector, got, want)
	}
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((node) => node.textContent).join("|")`, selector))
}

// holds checks that a JavaScript expression is true.
func (b *browser) holds(expression string) {
	b.t.Helper()
	if got := b.eval(expression); got != "true" {
		b.t.Errorf("%s is %s", expression, got)
	}
}

func (b *browser) screenshot(name string) {
	b.t.Helper()
	if *screenshots != "" {
		shot := call[struct{ Data []byte }](b, "Page.captureScreenshot", object{})
		must(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), shot.Data, 0o644))
	}
}
