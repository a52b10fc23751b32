// These tests expect failures from certain seeds, so a nightly run would have nothing to search for.
//
//nightly:skip
package rapidprop_test
