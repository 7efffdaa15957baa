package chakra

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// Files is the files of one trace: rank r has Prefix.r.et, or that with .gz.
type Files struct {
	Prefix string
	ByRank []File // ascending, and perhaps with gaps
}

// File is the file of one rank.
type File struct {
	Rank int
	Path string
}

var rankFile = regexp.MustCompile(`^(?s)(.+)\.(\d+)\.et(\.gz)?$`)

const namingRule = "a Chakra trace, whose files are called PREFIX.0.et, PREFIX.1.et and so on, with or without .gz"

// IsNamedBy reports whether a path stands for a trace, rightly or not: it has the
// ending of a rank's file, is a folder, or is no file but the prefix of some.
func IsNamedBy(path string) bool {
	info, err := os.Stat(path)
	if hasEnding(path) || err == nil {
		return hasEnding(path) || info.IsDir()
	}
	return len(filesWithPrefix(path)) > 0
}

func hasEnding(path string) bool { return strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".et") }

// Find takes a trace's prefix, any rank's file, or their folder.
func Find(path string) (Files, error) {
	found := filesWithPrefix(path)
	switch info, err := os.Stat(path); {
	case len(found) > 0:
	case err != nil:
		return Files{}, err
	case info.IsDir():
		traces, err := tracesIn(path)
		if err != nil {
			return Files{}, err
		}
		prefixes := slices.Sorted(maps.Keys(traces))
		if len(prefixes) == 0 {
			return Files{}, &textfile.Problem{File: path, Cause: "is a directory without a rank's file, expected a file or the folder of " + namingRule}
		} else if len(prefixes) > 1 {
			return Files{}, &textfile.Problem{File: path, Cause: fmt.Sprintf("found %d traces, such as %s and %s, expected one; name its prefix",
				len(prefixes), textfile.Quote(prefixes[0]), textfile.Quote(prefixes[1]))}
		}
		found = traces[prefixes[0]]
	case !rankFile.MatchString(filepath.Base(path)):
		return Files{}, &textfile.Problem{File: path, Cause: "found no rank in the file's name, expected " + namingRule}
	default:
		traces, err := tracesIn(filepath.Dir(path))
		if found = traces[prefixOf(path)]; len(found) == 0 {
			return Files{}, cmp.Or(err, error(&textfile.Problem{File: path, Cause: "its folder does not list it"}))
		}
	}
	return newFiles(found)
}

func prefixOf(path string) string { return rankFile.FindStringSubmatch(filepath.Base(path))[1] }

// filesWithPrefix allows for the dot that a shell's completion leaves.
func filesWithPrefix(prefix string) []File {
	folder, name := filepath.Split(prefix)
	traces, _ := tracesIn(cmp.Or(folder, ".")) // a folder that cannot be read holds none
	return traces[strings.TrimSuffix(name, ".")]
}

// tracesIn returns the ranks' files in a folder, by prefix. It passes over the "._" files
// that macOS puts beside each in an archive.
func tracesIn(folder string) (map[string][]File, error) {
	entries, err := os.ReadDir(folder)
	traces := map[string][]File{}
	for _, entry := range entries {
		if parts := rankFile.FindStringSubmatch(entry.Name()); parts != nil && !strings.HasPrefix(entry.Name(), "._") {
			rank, _ := strconv.Atoi(parts[2]) // which gives too large a number as the largest
			traces[parts[1]] = append(traces[parts[1]], File{rank, filepath.Join(folder, entry.Name())})
		}
	}
	return traces, err
}

func newFiles(found []File) (Files, error) {
	slices.SortStableFunc(found, func(a, b File) int { return cmp.Compare(a.Rank, b.Rank) })
	for i, file := range found {
		if file.Rank >= maxRanks {
			return Files{}, &textfile.Problem{File: file.Path, Cause: fmt.Sprintf("its rank is over the limit of %d ranks", maxRanks)}
		} else if i > 0 && file.Rank == found[i-1].Rank {
			return Files{}, &textfile.Problem{File: file.Path, Cause: fmt.Sprintf("rank %d also has the file %s; keep one of them", file.Rank, found[i-1].Path)}
		}
	}
	return Files{filepath.Join(filepath.Dir(found[0].Path), prefixOf(found[0].Path)), found}, nil
}

// Paths returns that of each file.
func (f Files) Paths() (paths []string) {
	for _, file := range f.ByRank {
		paths = append(paths, file.Path)
	}
	return paths
}

// MissingError says that some ranks have no file.
type MissingError struct{ error }

// CheckRanks holds the files against a network of so many ranks. A trace does not say
// how many it had, so only the network can show that the last ones are missing.
func (f Files) CheckRanks(ranks int) error {
	if last := f.ByRank[len(f.ByRank)-1]; last.Rank >= ranks {
		return &textfile.Problem{File: last.Path, Cause: fmt.Sprintf("found a file for rank %d, and the network has %d GPUs; a trace needs one GPU for each rank", last.Rank, ranks)}
	}
	first := 0
	for first < len(f.ByRank) && f.ByRank[first].Rank == first {
		first++
	}
	if first == ranks {
		return nil
	}
	return MissingError{fmt.Errorf("%s.%d.et is missing: the network has %d GPUs, and the trace has files for %d; a run needs one for each",
		f.Prefix, first, ranks, len(f.ByRank))}
}
