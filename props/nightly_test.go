// These tests expect failures from certain seeds, so a nightly run would have nothing to search for. The
// tests of internal/nightly cover what Check does in such a run.
//
//nightly:skip
package props_test
