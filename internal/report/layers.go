package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"github.com/weftsim/weft/internal/workload"
)

// WriteSummary writes the same bytes as WriteJSON, but a layer at a time. For a
// million layers, encoding/json would take 4 GB, and keep a run that is told to
// stop for a quarter of a minute.
func WriteSummary(w io.Writer, s Summary) error {
	layers := s.Layers
	if len(layers) == 0 {
		return WriteJSON(w, s)
	}
	const key = "\n  \"layers\": ["
	var rest bytes.Buffer
	s.Layers = []workload.LayerAccount{}
	if err := WriteJSON(&rest, s); err != nil {
		return err
	}
	before, after, _ := bytes.Cut(rest.Bytes(), []byte(key))
	out := bufio.NewWriterSize(w, 1<<20)
	text := append(bytes.Clone(before), key...)
	for i := range layers {
		if i > 0 {
			text = append(text[:0], ',')
		}
		text = appendLayer(text, &layers[i])
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	_, _ = out.Write(append([]byte("\n  "), after...))
	return out.Flush()
}

func appendLayer(text []byte, l *workload.LayerAccount) []byte {
	name, _ := json.Marshal(l.Name) // which no string fails
	text = append(append(text, "\n    {\n      \"name\": "...), name...)
	text = appendPhase(append(text, ",\n      \"fwd\": "...), &l.Fwd)
	text = appendPhase(append(text, ",\n      \"ig\": "...), &l.IG)
	text = appendPhase(append(text, ",\n      \"wg\": "...), &l.WG)
	return append(text, "\n    }"...)
}

// appendPhase escapes nothing, as its words are Weft's own.
func appendPhase(text []byte, p *workload.PhaseAccount) []byte {
	const line = "\n        "
	text = strconv.AppendInt(append(text, "{"+line+`"compute_ns": `...), int64(p.Compute), 10)
	text = strconv.AppendInt(append(text, ","+line+`"comm_ns": `...), int64(p.Comm), 10)
	text = strconv.AppendInt(append(text, ","+line+`"exposed_ns": `...), int64(p.Exposed), 10)
	text = append(append(text, ","+line+`"collective": "`...), p.Collective.String()...)
	text = append(append(text, `",`+line+`"group": "`...), p.Group.String()...)
	text = strconv.AppendInt(append(text, `",`+line+`"ranks": `...), int64(p.Ranks), 10)
	text = append(append(text, ","+line+`"algorithm": "`...), p.Algorithm...)
	text = strconv.AppendInt(append(text, `",`+line+`"bytes": `...), p.Bytes, 10)
	return append(text, "\n      }"...)
}
