// Package withasm has a file of assembly.
package withasm
