package chakra

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/weftsim/weft/internal/textfile"
)

// reader reads the files of one trace, one after another.
type reader struct {
	decoder
	messages
	fits func(nodes, dependencies int) error

	// Of all files so far.
	census                 Census
	earlierBytes           int64
	askedAt                int // the nodes and dependencies at the last call of fits
	controls               controlFlaws
	unstated, unreadGroups tally
}

// growthPerQuestion is after how many more nodes and dependencies a reader asks whether the trace fits.
const growthPerQuestion = 1 << 16

// Read stops at the first flaw, and at the first error of fits, which it asks from time to
// time with the size of what it has read.
func Read(files Files, fits func(nodes, dependencies int) error) (t *Trace, warnings []string, err error) {
	t, r := &Trace{Files: files, graphs: make([]graph, len(files.ByRank))}, newReader(fits)
	for i, file := range files.ByRank {
		t.graphs[i].File = file
		if err := r.readFile(&t.graphs[i]); err != nil {
			return nil, nil, err
		}
	}
	t.census = r.census
	return t, slices.Concat(
		r.controls.absent.warning("a control dependency is on a node that the file lacks", "dropping those"),
		r.controls.cyclicFiles.warning("a file with such dependencies also has a cycle", "following only its data dependencies, as Chakra's older feeder does"),
		r.unstated.warning("a collective has no comm_type or no comm_size", "those take their recorded time, and send nothing"),
		r.unreadGroups.warning("metadata mentions pg_name, and is no list of groups", "ignoring it"),
	), nil
}

func newReader(fits func(nodes, dependencies int) error) *reader {
	return &reader{decoder: decoder{names: map[string]string{}}, fits: fits}
}

func (r *reader) readFile(g *graph) error {
	// A pipe would keep Open waiting.
	if info, err := os.Stat(g.Path); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return &textfile.Problem{File: g.Path, Cause: "is no ordinary file, expected a rank's part of a Chakra trace"}
	} else if info.Size() > MaxFileBytes {
		return &textfile.Problem{File: g.Path, Cause: errFileTooLarge.Error()}
	}
	file, err := os.Open(g.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.readGraph(g, file)
}

func (r *reader) readGraph(g *graph, file io.Reader) error {
	if err := r.readMetadata(file); err != nil {
		return &textfile.Problem{File: g.Path, Cause: "expected a Chakra trace, which begins with a GlobalMetadata: " + err.Error()}
	}
	r.dependencies = r.dependencies[:0]
	for {
		message, err := r.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return problemAfter(g, err)
		}
		before := len(r.dependencies)
		n, err := r.decode(message, len(g.nodes))
		switch {
		case err != nil && n.id == 0 && n.name == "":
			return problemAfter(g, err)
		case err != nil:
			return g.problem(&n, "%v", err)
		case len(g.nodes) > 0 && g.nodes[len(g.nodes)-1].id == n.id: // link finds the others, but a run of zeros should end here
			return g.problem(&n, repeatedID)
		}
		if err := r.checkNode(g, &n); err != nil {
			return err
		}
		g.nodes = append(g.nodes, n)
		r.census.add(&n, len(r.dependencies)-before)
		if err := r.checkSize(g, &n); err != nil {
			return err
		}
	}
	r.earlierBytes += r.readBytes
	return link(g, r.dependencies, &r.controls)
}

func (r *reader) readMetadata(file io.Reader) error {
	if err := r.open(file); err != nil {
		return err
	}
	message, err := r.next()
	if errors.Is(err, io.EOF) {
		return errors.New("the file is empty")
	} else if err != nil {
		return err
	}
	return checkMetadata(message)
}

// problemAfter is for a node that cannot be named.
func problemAfter(g *graph, err error) error {
	place := "the first node"
	if len(g.nodes) > 0 {
		place = "after " + g.nodes[len(g.nodes)-1].String()
	}
	return &textfile.Problem{File: g.Path, Cause: place + ": " + err.Error()}
}

// checkSize comes after each node.
func (r *reader) checkSize(g *graph, n *node) error {
	switch c := &r.census; {
	case len(g.nodes) > maxFileNodes || len(r.dependencies) > maxFileDependencies:
		return g.problem(n, "here the file passes the limit of %d nodes or %d dependencies", maxFileNodes, maxFileDependencies)
	case c.Nodes > maxNodes || c.Dependencies > maxDependencies || r.earlierBytes+r.readBytes > maxTraceBytes:
		return g.problem(n, "here the trace passes the limit of %d nodes, %d dependencies or %d GiB", maxNodes, maxDependencies, maxTraceBytes>>30)
	case c.Nodes+c.Dependencies >= r.askedAt+growthPerQuestion:
		r.askedAt = c.Nodes + c.Dependencies
		return r.fits(c.Nodes, c.Dependencies)
	default:
		return nil
	}
}

// checkNode also takes the groups of metadata, and gives a message the rank's own end.
func (r *reader) checkNode(g *graph, n *node) error {
	switch n.kind {
	case metadataNode:
		return r.readGroups(g, n)
	case sendNode:
		return completeEnds(g, n, &n.from, n.to, [2]string{"comm_src", "comm_dst"})
	case receiveNode:
		return completeEnds(g, n, &n.to, n.from, [2]string{"comm_dst", "comm_src"})
	case collectiveNode:
		if !n.isStated() {
			r.unstated.add(g, n)
		}
	}
	return nil
}

func completeEnds(g *graph, n *node, own *int64, peer int64, names [2]string) error {
	switch rank := int64(g.Rank); {
	case *own != absent && *own != rank:
		return g.problem(n, "found %s %d, expected the file's own rank, %d", names[0], *own, rank)
	case peer == absent:
		return g.problem(n, "found no %s, expected the rank at the message's other end", names[1])
	case peer == rank:
		return g.problem(n, "found %s %d, expected another rank than the file's own", names[1], peer)
	default:
		*own = rank
		return nil
	}
}

func (r *reader) readGroups(g *graph, n *node) error {
	values, err := r.inputValues()
	if err == nil {
		err = g.groups.addMetadata(values)
	}
	if errors.Is(err, errNoGroups) {
		r.unreadGroups.add(g, n)
	} else if err != nil {
		return g.problem(n, "%v", err)
	}
	return nil
}
