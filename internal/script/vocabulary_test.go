package script_test

// The tests read and write real steps. Only an external test package can import the kinds that declare them.
import _ "github.com/allocheck/allocheck/internal/kinds"
