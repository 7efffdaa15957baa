package sweep

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/weftsim/weft/internal/chakra"
)

// storeInput stores what a key of the sweep names.
func storeInput(s *store, key, path string) (input, error) {
	if key != workloadKey || !chakra.IsNamedBy(path) {
		return s.addFile(path)
	}
	if in, known := s.known["trace "+path]; known {
		return in, nil
	}
	files, err := chakra.Find(path)
	if err != nil {
		return input{}, err
	}
	in, err := storeTrace(s.dir, files)
	if err == nil {
		s.known["trace "+path] = in
	}
	return in, err
}

// storeTrace keeps the files of all ranks in one folder, under their own names. The
// input's path and origin are prefixes, so messages name the user's own files.
func storeTrace(dir string, files chakra.Files) (in input, err error) {
	hashes := make([]string, len(files.ByRank))
	in.hash, err = hashOf(func(w io.Writer) (err error) {
		for i := 0; err == nil && i < len(hashes); i++ {
			hashes[i], err = hashOf(copyUpTo(files.ByRank[i].Path, chakra.MaxFileBytes))
			fmt.Fprintln(w, filepath.Base(files.ByRank[i].Path), hashes[i])
		}
		return err
	})
	in.path, in.origin = filepath.Join(inputsFolder, in.hash, filepath.Base(files.Prefix)), files.Prefix
	for i := 0; err == nil && i < len(hashes); i++ {
		path := files.ByRank[i].Path
		err = writeHashed(filepath.Join(dir, inputsFolder, in.hash, filepath.Base(path)), path, hashes[i], copyUpTo(path, chakra.MaxFileBytes))
	}
	return in, err
}
