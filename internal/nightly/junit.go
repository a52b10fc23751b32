package nightly

import (
	"encoding/xml"
	"fmt"
	"strings"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junit returns the report with a test case for each job.
func (r *report) junit() junitSuites {
	suite := junitSuite{
		Name: "nightly", Tests: len(r.Results),
		Failures: r.count(statusFailed), Errors: r.count(statusBroken), Skipped: r.count(statusSkipped),
	}
	for _, j := range r.Results {
		c := junitCase{Class: j.Package, Name: j.Function + "/" + j.Engine, Time: fmt.Sprintf("%.3f", j.Seconds)}
		switch j.Status {
		case statusFailed:
			var titles, texts []string
			for _, f := range j.Failures {
				titles, texts = append(titles, oneLine(f.Target+": "+f.Rule)), append(texts, abridge(f.Text))
			}
			c.Failure = &junitProblem{strings.Join(distinct(titles), "; "), strings.Join(texts, "\n\n")}
		case statusBroken:
			c.Error = &junitProblem{string(j.Status), abridge(j.Note)}
		case statusSkipped:
			c.Skipped = &junitProblem{Message: abridge(j.Note)}
		}
		suite.Cases = append(suite.Cases, c)
	}
	return junitSuites{Suite: suite}
}
