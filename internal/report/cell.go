package report

import "strings"

// TextCell makes a user's text one CSV cell that no spreadsheet evaluates.
// encoding/csv cannot write SimAI's end-to-end file: it would quote the cells of
// the first two lines for their leading spaces.
func TextCell(text string) string {
	if looksLikeFormula(text) {
		text = "'" + text
	}
	if strings.ContainsAny(text, "\",;\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

// CellText takes the apostrophe that TextCell added off a cell that encoding/csv has read.
func CellText(cell string) string {
	if text, guarded := strings.CutPrefix(cell, "'"); guarded && looksLikeFormula(text) {
		return text
	}
	return cell
}

func looksLikeFormula(text string) bool { return strings.IndexAny(text, "=+-@\t\r") == 0 }
