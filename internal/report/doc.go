// Package report writes the result files of a run.
package report
