// Package project has the tests that concern the module as a whole: which way
// imports point, the Go programs in the docs, and what earlier releases stored.
package project
