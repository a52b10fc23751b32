package trace

import (
	"strings"
	"testing"
)

// threeBlocks is what a block in [0, 4), one in [4, 6) and one in [2, 5) come to.
const threeBlocks = "cpu 3/3/0 peak 6000000100: +0:100 +1:6000000000 -0 +0:50 -1 -0"

var lifetimesSamples = []sample{
	{name: "lifetimes", text: "id,lower,upper,size\na,0,4,100\nb,4,6,50\nc,2,5,6000000000\n", want: threeBlocks},
	{name: "semicolons", text: "ID; Lower; UPPER; Size\na;0;4;100\n;;;\nb;4;6;50,0\nc;2;5;6.000.000.000\n", want: threeBlocks},
	{name: "tabs", text: "\tsize\tnote\tupper\tlower\n0\t100\t\t4\t0\n1\t50\tx y\t6\t4\n2\t6000000000\t\t5\t2\n", want: threeBlocks},
	{name: "spaces", text: "id  lower upper size\na   0     4     100\nb   4     6     50\nc   2     5     6000000000\n", want: threeBlocks},
	{name: "quotes", text: "\"id\",\"lower\",\"upper\",\"size\"\n\"a,\n\n\"\"b\",0,4,\"100\"\n#b,4,6,50\nc,2,5,\"6,000,000,000\"\n", want: threeBlocks},
	{name: "title", text: "sep=,\nBuffers: lower, upper, and size of each\n\nid,lower,upper,size,\n# note\na,0,4,100,\nb,4,6,50\nc,2,5,6000000000,\n", want: threeBlocks},
	{name: "negative times", text: "lower,upper,size\n-4,0,100\n0,2,50\n-2,1,6000000000\n", want: threeBlocks},
	{
		name: "times far apart", want: threeBlocks,
		text: "lower,upper,size\n-9223372036854775808,4,100\n4,9223372036854775807,50\n-9223372036854775807,5,6000000000\n",
	},
	{name: "end is inclusive", text: "buffer_id,start,end,size\na,0,3,100\nb,4,5,50\nc,2,4,6000000000\n", want: threeBlocks, warnings: []string{`line 1: a block is taken to be live at its "end"`}},
	{name: "total", text: "id,lower,upper,size\na,0,4,100\nb,4,6,50\nsum,2,5,6000000000\nTotal,6,15,6000000150\n", want: threeBlocks, warnings: []string{"line 5: skipped a row that sums"}},
	{
		name: "minimalloc's other columns", text: "id,lower,upper,size,alignment,gaps,offset\na,0,9,4,8,2-3,0\nb,0,9,4,12,,8\nc,0,9,4,,,16\n",
		want: "cpu 3/3/0 peak 12: +0:4@8 +1:4 +2:4 -0 -1 -2", warnings: []string{"line 2: gaps are ignored", "line 3: the alignment 12"},
	},
	{
		name: "warnings", text: "id,lower,upper,size\na,1,1,9\nid,lower,upper,size\na,0,2,1", want: "cpu 2/2/0 peak 1: +0:1 -0",
		warnings: []string{"line 2: lower equals upper", "line 3: the header comes again", `line 4: the id "a" comes again`, "line 4: the last line has no line end"},
	},
	{name: "cut", text: "id,lower,upper,size\na,0,2,1\nb,0,2,", want: "cpu 1/1/0 peak 1: +0:1 -0", warnings: []string{"line 3: the last line is cut off"}},
	{name: "wrong and not cut", text: "id,lower,upper,size\na,0,2,1\nb,0,2,-1", err: `line 3: size "-1" is negative`},
	{name: "short row", text: "id,lower,upper,size\n\na,0,2\nb,0,2,1\n", err: "line 3: the header has 4 cells, and the row has 3"},
	{name: "bare thousands", text: "id,lower,upper,size\na,0,2,1,024\n", err: "line 2: the header has 4 cells, and the row has 5"},
	{name: "backwards", text: "id,lower,upper,size\na,3,2,1\n", err: "line 2: the block ends at 2"},
	{name: "open quote", text: "id,lower,upper,size\n\"a,0,2,1\nb,0,2,1\n", err: "line 2: "},
	{name: "missing column", text: "title\nid,lower,upper,size (KB)\na,0,2,1\n", err: "line 2: the header has no column named size"},
	{name: "doubled column", text: "size,lower,upper,size\n1,0,2,1\n", err: "two columns named size"},
	{name: "no rows", text: "id,lower,upper,size\n", err: "no rows"},
}

func TestLifetimes(t *testing.T) { checkSamples(t, lifetimesSamples) }

func TestCells(t *testing.T) {
	for cell, want := range map[string]int64{
		"+7": 7, "007": 7, "0x10": 16, "1024.0": 1024, "0.000": 0, "1,024": 1024, "1 024": 1024, "1\u00a0024": 1024, "1'024'000": 1024000,
		"1,024.00": 1024, "1.024,00": 1024, "1.024E+03": 1024, "1.024000000e+03": 1024, "9223372036854775807": 1<<63 - 1,
	} {
		if got, err := parseCell(cell, ','); got != want || err != nil {
			t.Errorf("%q: got %d, %v", cell, got, err)
		}
	}
	for cell, want := range map[string]string{
		"1.024": "ambiguous", "1.000": "ambiguous", "1,024": "ambiguous", "1.5": "not a whole", "1,02": "not a whole", "": "not a whole", "4KB": "not a whole",
		"1.05E+06": "dropped digits", "1.0245E+03": "not a whole", "9223372036854775808": "63 bits", "0xffffffffffffffff": "63 bits",
	} {
		if got, err := parseCell(cell, ';'); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %d, %v", cell, got, err)
		}
	}
}
