package tensorinterop

import (
	"encoding/json"
	"fmt"
)

// View says which of a replay buffer's records an epoch has, as schemas/buffer.md defines it.
type View struct {
	Records int64     `json:"records"`
	First   ViewStart `json:"first"`
	// Writers holds the time of each writer's last write.
	Writers map[string]uint64 `json:"writers"`
}

// ViewStart is a row of one write. In JSON it is a list of its fields.
type ViewStart struct {
	Time   uint64
	Writer string
	Row    uint32
}

// MarshalJSON implements [json.Marshaler].
func (s ViewStart) MarshalJSON() ([]byte, error) { return json.Marshal([]any{s.Time, s.Writer, s.Row}) }

// UnmarshalJSON implements [json.Unmarshaler].
func (s *ViewStart) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &[3]any{&s.Time, &s.Writer, &s.Row})
}

func writerName(writer uint64) string { return fmt.Sprintf("%016x", writer) }

// view is nil if there are no writes.
func (w writes) view() *View {
	if len(w) == 0 {
		return nil
	}
	last := map[uint64]uint64{}
	for _, each := range w {
		last[each.writer] = each.time
	}
	view := &View{w.records(), ViewStart{w[0].time, writerName(w[0].writer), w[0].skipped}, map[string]uint64{}}
	for writer, time := range last {
		view.Writers[writerName(writer)] = time
	}
	return view
}

// within returns the writes of a view, or none if some of them have been retired.
func (w writes) within(view *View) (kept writes) {
	for _, each := range w {
		writer := writerName(each.writer)
		isFirst := each.time == view.First.Time && writer == view.First.Writer && each.rows > view.First.Row
		if isFirst {
			each.skip(view.First.Row)
		}
		if isFirst || kept != nil && each.time <= view.Writers[writer] {
			kept = append(kept, each)
		}
	}
	if kept.records() != view.Records {
		return nil
	}
	return kept
}
