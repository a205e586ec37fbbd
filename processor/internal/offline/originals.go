package offline

import "github.com/weirstream/weir/internal/record"

type inputPosition struct {
	topic     string
	partition int32
	offset    int64
}

func (e *Engine) keep(topic string, partition int32, m *record.Message) {
	if e.input != nil {
		kept := new(record.Message)
		e.copier.Message(m, kept)
		e.input[inputPosition{topic, partition, m.Offset}] = kept
	}
}

// readOriginals implements task.Originals.
func (e *Engine) readOriginals(topic string, partition int32, offsets []int64, visit func(*record.Message)) error {
	for _, offset := range offsets {
		if m := e.input[inputPosition{topic, partition, offset}]; m != nil {
			visit(m)
		}
	}
	return nil
}
