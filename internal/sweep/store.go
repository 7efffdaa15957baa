package sweep

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/topogen"
)

const inputsFolder = "inputs"

// store keeps a copy of each input in the output folder, by the hash of its
// content. A point thus runs on the bytes that were hashed, whatever is edited
// while it waits, and on any machine that shares the folder.
type store struct {
	dir   string           // the output folder
	known map[string]input // by what was asked for
}

// input is a file in the store.
type input struct {
	hash   string
	path   string // from the output folder
	origin string // what messages call it
	// amendedName replaces origin for a cluster or a job that the sweep has written anew.
	amendedName string
	parts       []input // that a jobs file names
}

// hashOf returns 64 bits, which is ample for the points of one folder.
func hashOf(write func(io.Writer) error) (string, error) {
	hash := sha256.New()
	err := write(hash)
	return fmt.Sprintf("%x", hash.Sum(nil)[:8]), err
}

func writeFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, write)
}

func text(content string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}
}

// add stores what write writes, once for each key.
func (s *store) add(key, origin string, write func(io.Writer) error) (input, error) {
	if in, known := s.known[key]; known {
		return in, nil
	}
	hash, err := hashOf(write)
	if err != nil {
		return input{}, err
	}
	in := input{hash: hash, path: filepath.Join(inputsFolder, hash, filepath.Base(origin)), origin: origin}
	if err = writeHashed(filepath.Join(s.dir, in.path), origin, hash, write); err == nil {
		s.known[key] = in
	}
	return in, err
}

// writeHashed writes a file whose content has had a hash.
func writeHashed(path, origin, hash string, write func(io.Writer) error) error {
	return writeFile(path, func(w io.Writer) error {
		again, err := hashOf(func(hash io.Writer) error { return write(io.MultiWriter(w, hash)) })
		if err == nil && again != hash {
			return fmt.Errorf("%s changed while it was being read", origin)
		}
		return err
	})
}

func copyOf(path string) func(io.Writer) error { return copyUpTo(path, textfile.MaxFileBytes) }

func copyUpTo(path string, maxBytes int64) func(io.Writer) error {
	return func(w io.Writer) error {
		if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxBytes) {
			return textfile.Unexpected(path, "an ordinary file of at most %d MiB", maxBytes>>20)
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(w, file)
		return err
	}
}

func (s *store) addFile(path string) (input, error) { return s.add("file "+path, path, copyOf(path)) }

func (s *store) addTopology(options topogen.Options) (in input, warnings []string, err error) {
	fabric, warnings, err := topogen.New(options)
	if err == nil {
		in, err = s.add(fmt.Sprint("topology ", options), fabric.Name(), fabric.Write)
	}
	return in, warnings, err
}

// addConfig stores a config file, if there is one, followed by further lines,
// which replace what it says.
func (s *store) addConfig(path, lines string, settings *sim.Settings) (input, error) {
	var content []byte
	if path != "" {
		var file bytes.Buffer
		err := copyOf(path)(&file)
		if err == nil {
			content, err = textfile.ReadAll(path, &file)
		}
		if err != nil {
			return input{}, err
		}
	}
	// The file is tried alone, so that the lines cannot complete a key that it leaves open.
	_, _, fileErr := fabricfile.ReadConfig(path, bytes.NewReader(content))
	whole := string(content) + "\n" + lines
	config, _, err := fabricfile.ReadConfig(cmp.Or(path, settingsKey), strings.NewReader(whole))
	if fileErr != nil || err != nil {
		return input{}, cmp.Or(fileErr, err)
	}
	if !settings.Monitors || settings.IsFlow() { // moving their files would draw a warning that they have no effect
		config.Monitors = fabricfile.Monitors{}
	}
	if settings.IsFlow() { // likewise
		config.PFCFile = ""
	}
	whole += localOutputs(config)
	return s.add("config "+path+"\n"+whole, cmp.Or(path, "network.conf"), text(whole))
}

// localOutputs returns config lines that move a config's output files to each
// point's own folder.
func localOutputs(config fabricfile.Config) (lines string) {
	m := config.Monitors
	paths := map[string]string{
		"FCT_OUTPUT_FILE fct.txt": config.FCTFile, "PFC_OUTPUT_FILE pfc.txt": config.PFCFile,
		"QLEN_MON_FILE qlen.txt": m.QueueFile, "BW_MON_FILE bw.txt": m.BandwidthFile,
		"RATE_MON_FILE rate.txt": m.RateFile, "CNP_MON_FILE cnp.txt": m.CNPFile,
	}
	for _, line := range slices.Sorted(maps.Keys(paths)) {
		if paths[line] != "" && paths[line] != os.DevNull {
			lines += line + "\n"
		}
	}
	return lines
}
