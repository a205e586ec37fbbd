package proxy

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	sizeBytes     = 4
	maxFrameBytes = 128 << 20
)

// frame is a request or an answer as it travels, with its size in front.
type frame []byte

func readFrame(r io.Reader) (frame, error) {
	var head [sizeBytes]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	if size > maxFrameBytes {
		return nil, fmt.Errorf("a frame of %d bytes is not Kafka's", size)
	}
	f := make(frame, sizeBytes+size)
	copy(f, head[:])
	_, err := io.ReadFull(r, f[sizeBytes:])
	return f, err
}

func (f frame) request() (correlation int32, request kmsg.Request, err error) {
	r := kbin.Reader{Src: f[sizeBytes:]}
	key, version, correlation := r.Int16(), r.Int16(), r.Int32()
	r.NullableString() // the client's id
	if request = kmsg.RequestForKey(key); request == nil {
		return 0, nil, fmt.Errorf("no request has the key %d", key)
	}
	if request.SetVersion(version); request.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	return correlation, request, request.ReadFrom(r.Src)
}

// correlation returns that of an answer.
func (f frame) correlation() int32 {
	r := kbin.Reader{Src: f[sizeBytes:]}
	return r.Int32()
}

// response decodes the answer to any request but ApiVersions, whose header is irregular.
func (f frame) response(request kmsg.Request) (header frame, response kmsg.Response, err error) {
	r := kbin.Reader{Src: f[sizeBytes:]}
	r.Int32()
	if response = request.ResponseKind(); response.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	return f[:len(f)-len(r.Src)], response, response.ReadFrom(r.Src)
}

func withBody(header frame, response kmsg.Response) frame {
	f := response.AppendTo(slices.Clone(header))
	binary.BigEndian.PutUint32(f, uint32(len(f)-sizeBytes))
	return f
}

// redirect puts the listeners' addresses in place of the brokers'.
func (p *Proxy) redirect(response kmsg.Response) {
	swap := func(host *string, port *int32) {
		if ours, ok := p.ports[net.JoinHostPort(*host, strconv.Itoa(int(*port)))]; ok {
			*host, *port = loopback, ours
		}
	}
	switch r := response.(type) {
	case *kmsg.MetadataResponse:
		for i := range r.Brokers {
			swap(&r.Brokers[i].Host, &r.Brokers[i].Port)
		}
	case *kmsg.FindCoordinatorResponse:
		swap(&r.Host, &r.Port)
		for i := range r.Coordinators {
			swap(&r.Coordinators[i].Host, &r.Coordinators[i].Port)
		}
	}
}
