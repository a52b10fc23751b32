// Package page writes reports as HTML files that need no network.
//
// A page is its data as JSON, a script that draws it, and the same report as plain text for viewers
// that run no scripts. The scripts put text into the document only as text, and the page's policy
// forbids every other script and every request. A JavaScript number holds only 53 bits, so
// addresses and sizes travel as strings or as bytes, and are read as BigInt.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"strings"
)

//go:embed assets
var assets embed.FS

const document = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src '%s'; script-src '%s'">
<link rel="icon" href="data:,">
<title>%s - allocheck</title>
<style>%s</style>
</head>
<body>
<main><pre id="plain">%s</pre></main>
<script type="application/json" id="data">%s</script>
<script>%s</script>
</body>
</html>
`

// render returns a page that gives data to the scripts, which are files of assets.
func render[D runData | traceData](title, plain string, data D, scripts ...string) ([]byte, error) {
	encoded, err := json.Marshal(data) // it escapes <, so no text can close the element
	if err != nil {
		return nil, err
	}
	style, err := join("page.css")
	if err != nil {
		return nil, err
	}
	code, err := join(append([]string{"dom.js"}, scripts...)...)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, document, digest(style), digest(code), escape(title), style, escape(plain), encoded, code), nil
}

func join(names ...string) (string, error) {
	var text strings.Builder
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			return "", err
		}
		text.Write(data)
	}
	// A browser drops the carriage returns of a Windows checkout before it compares digests.
	return strings.ReplaceAll(text.String(), "\r", ""), nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

func escape(text string) string {
	return html.EscapeString(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD"))
}
