package race

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/bench/internal/nexmark"
)

const (
	bidSchemaID = 1
	bidSchema   = `{"type": "record", "name": "Bid", "fields": [
		{"name": "auction", "type": "long"},
		{"name": "bidder", "type": "long"},
		{"name": "price", "type": "long"},
		{"name": "channel", "type": "string"},
		{"name": "url", "type": "string"},
		{"name": "date_time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
		{"name": "extra", "type": "string"}]}`
)

// startRegistry serves the schema of bids on loopback.
func startRegistry(run string) *srfake.Registry {
	registry := srfake.New()
	registry.SeedSchema(run+"-"+nexmark.KindBid.Topic()+"-value", 1, bidSchemaID, sr.Schema{Schema: bidSchema})
	return registry
}

// appendAvroBid appends a bid in Confluent's framing. Avro's long is Go's varint.
func appendAvroBid(e *nexmark.Event, b []byte) []byte {
	text := func(b []byte, s string) []byte { return append(binary.AppendVarint(b, int64(len(s))), s...) }
	b = binary.BigEndian.AppendUint32(append(b, 0), bidSchemaID)
	for _, n := range [...]int64{e.Bid.Auction, e.Bid.Bidder, e.Bid.Price} {
		b = binary.AppendVarint(b, n)
	}
	b = text(text(b, e.Bid.Channel), e.Bid.URL)
	return text(binary.AppendVarint(b, e.Time), e.Extra)
}
