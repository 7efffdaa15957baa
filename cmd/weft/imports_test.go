package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestImportDirections holds each top-level folder to itself and the ones that
// it builds on. Tests may import more, to make their inputs.
func TestImportDirections(t *testing.T) {
	mayImport := map[string][]string{
		"engine":      {},
		"partition":   {"engine"},
		"netmodel":    {"engine", "partition"},
		"collectives": {"engine", "netmodel"},
		"internal":    {"engine", "partition", "netmodel", "collectives"},
		"bench":       {"engine", "partition", "netmodel", "collectives", "internal"},
		"examples":    {},
		"cmd":         {"engine", "partition", "netmodel", "collectives", "internal", "bench", "examples"},
	}
	seen := map[string]bool{}
	err := fs.WalkDir(os.DirFS(repositoryRoot), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		folder, _, _ := strings.Cut(path, "/")
		seen[folder] = true
		for _, imported := range importedFolders(t, path) {
			if imported != folder && !slices.Contains(mayImport[folder], imported) {
				t.Errorf("%s imports from %s; %s may import only from %q", path, imported, folder, mayImport[folder])
			}
		}
		return nil
	})
	if err != nil || len(seen) != len(mayImport) {
		t.Errorf("got Go files in %v and error %v, want them in the %d folders of the table", seen, err, len(mayImport))
	}
}

// importedFolders returns the top-level folders of Weft that a file imports from.
func importedFolders(t *testing.T, path string) (folders []string) {
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(repositoryRoot, path), nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		if within, isOwn := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/weftsim/weft/"); isOwn {
			folder, _, _ := strings.Cut(within, "/")
			folders = append(folders, folder)
		}
	}
	return folders
}
