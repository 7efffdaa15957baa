package sweep

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

// clusterKeyAdder returns the function that reads the keys of a section of a cluster.
func clusterKeyAdder(r *reader, section string) func(yamlfile.Entry) error {
	return func(e yamlfile.Entry) error {
		path, err := cluster.FindKey(section, e.Key)
		if err != nil {
			return err
		}
		if cluster.IsSection(path) && e.Value.Kind == yamlfile.Mapping {
			r.eachEntry(e.Value, path, clusterKeyAdder(r, path))
			return nil
		}
		return r.addAxis(keyAxis(clusterAxis, clusterKey, strings.TrimSuffix(path, ".preset")), e)
	}
}

// clusterPath returns the key of a clusterAxis.
func clusterPath(a axis) string { return strings.TrimPrefix(a.column, clusterKey+".") }

// storeCluster stores a cluster file, if there is one, with other values for some keys.
func storeCluster(s *store, path string, values map[string][]string) (in input, err error) {
	var file bytes.Buffer
	if path != "" {
		if err := copyOf(path)(&file); err != nil {
			return in, err
		}
		if !cluster.Recognise(file.Bytes()) {
			return in, &textfile.Problem{File: path, Cause: "found no servers key, expected a cluster file, as the sweep has keys under " + clusterKey}
		}
	}
	content, err := yamlfile.ReadText(path, &file)
	if err != nil {
		return in, err
	}
	whole, err := cluster.Amend(path, content, values)
	if err != nil {
		return in, err
	}
	in, err = s.add("cluster "+path+"\n"+whole, cmp.Or(path, "cluster.yaml"), text(whole))
	in.amendedName = clusterKey
	return in, err
}
