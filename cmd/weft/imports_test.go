package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// sourceFiles parses the Go files that are not tests, by their paths in the repository.
func sourceFiles(t *testing.T) map[string]*ast.File {
	files := map[string]*ast.File{}
	err := fs.WalkDir(os.DirFS(repositoryRoot), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			files[name], err = parser.ParseFile(token.NewFileSet(), filepath.Join(repositoryRoot, name), nil, parser.SkipObjectResolution)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// TestImportDirections holds each package to the ones that it builds on. Tests
// may import more, to make their inputs.
func TestImportDirections(t *testing.T) {
	// Under each folder, a part may import only from the rows before its own.
	layers := map[string][][]string{
		"": {{"engine", "examples"}, {"partition"}, {"netmodel"}, {"collectives"}, {"internal"}, {"bench"}, {"cmd"}},
		"netmodel/internal/": {
			{"route", "attachment", "invariant", "timeheap"}, {"congestion", "packet", "fairshare"}, {"topology", "snapshot"}, {"config", "network"}, {"lp", "analytical", "blueprint"},
			{"link", "multipath"}, {"transport", "switching"}, {"nic", "uet"}, {"replay", "fastforward"}, {"fabric", "fluid"},
		},
		"collectives/internal/": {
			{"jitter"}, {"invariant", "match", "tag", "placement", "program", "tenancy"}, {"system", "plan", "tuning"}, {"bus", "schedule"},
			{"critical", "timeline", "traffic"}, {"preflight", "exec"}, {"replay"},
		},
	}
	// The order would allow these, and they would undo a seam.
	forbidden := [][2]string{
		{"collectives", "partition"},
		{"netmodel/internal/nic", "netmodel/internal/switching"},
		{"collectives/internal/exec", "collectives/internal/schedule/"},
		{"collectives/internal/schedule/simai", "collectives/internal/schedule/"},
		{"collectives/internal/schedule/nccl", "collectives/internal/schedule/"},
		{"collectives/internal/schedule/astra", "collectives/internal/schedule/"},
	}
	seen := map[string]bool{}
	for name, file := range sourceFiles(t) {
		for folder, rows := range layers {
			own, row := partOf(name, folder, rows)
			if seen[folder+own] = true; own != "" && row < 0 {
				t.Errorf("%s is in no row of the table", name)
			}
			for _, imported := range ownImports(file) {
				if other, otherRow := partOf(imported, folder, rows); own != "" && other != "" && other != own && otherRow >= row {
					t.Errorf("%s imports %s, which does not lie below it", name, imported)
				}
			}
		}
		for _, imported := range ownImports(file) {
			if slices.ContainsFunc(forbidden, func(f [2]string) bool { return strings.HasPrefix(name, f[0]+"/") && strings.HasPrefix(imported, f[1]) }) {
				t.Errorf("%s must not know of %s", name, imported)
			}
		}
	}
	for folder, rows := range layers {
		for _, part := range slices.Concat(rows...) {
			if !seen[folder+part] {
				t.Errorf("the table lists %s%s, which has no Go files", folder, part)
			}
		}
	}
}

// partOf returns the first part of a path under a folder, or "", and its row, or -1.
func partOf(name, folder string, rows [][]string) (part string, row int) {
	within, found := strings.CutPrefix(name, folder)
	if !found {
		return "", -1
	}
	part, _, _ = strings.Cut(within, "/")
	return part, slices.IndexFunc(rows, func(row []string) bool { return slices.Contains(row, part) })
}

// ownImports returns the packages of Weft that a file imports.
func ownImports(file *ast.File) (packages []string) {
	for _, spec := range file.Imports {
		if within, isOwn := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/weftsim/weft/"); isOwn {
			packages = append(packages, within)
		}
	}
	return packages
}

// A type whose methods are spread over many files has more than one job.
func TestNoTypeHasMethodsInMoreThanFourFiles(t *testing.T) {
	filesOf := map[string][]string{}
	for name, file := range sourceFiles(t) {
		for _, declaration := range file.Decls {
			if f, isFunction := declaration.(*ast.FuncDecl); isFunction && f.Recv != nil {
				if receiver := path.Dir(name) + "." + typeName(f.Recv.List[0].Type); !slices.Contains(filesOf[receiver], name) {
					filesOf[receiver] = append(filesOf[receiver], name)
				}
			}
		}
	}
	for receiver, files := range filesOf {
		if len(files) > 4 {
			t.Errorf("%s has methods in %q", receiver, files)
		}
	}
	if len(filesOf["engine.Engine"]) == 0 {
		t.Error("found no methods of engine.Engine")
	}
}

// typeName returns the first name in a receiver's type, which comes before its type parameters.
func typeName(receiver ast.Expr) string {
	for node := range ast.Preorder(receiver) {
		if name, isName := node.(*ast.Ident); isName {
			return name.Name
		}
	}
	return ""
}
