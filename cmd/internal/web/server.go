// Package web is an instance's HTTP server: health, metrics, status, state, profiles and the status page. It reads a
// live.Board, and never imports the processor.
package web

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// The HTTP limits of docs/internals/input-limits.md.
const (
	maxHeader      = 16 << 10
	maxURL         = 8 << 10
	maxConnections = 256
	readTime       = 5 * time.Second
	answerTime     = 30 * time.Second
	idleTime       = time.Minute
	// farewellTime is short because the process's exit waits for it.
	farewellTime = 200 * time.Millisecond
)

// Serve answers on listener until stop is called.
func Serve(listener net.Listener, handler http.Handler, logger *slog.Logger) (stop func()) {
	server := newServer(handler, logger)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("the HTTP server failed", "error", err)
		}
	}()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), farewellTime)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close() // all that can fail is closing the listener a second time
		}
		<-ended
	}
}

func newServer(handler http.Handler, logger *slog.Logger) *http.Server {
	return &http.Server{
		Handler:        handler,
		MaxHeaderBytes: maxHeader,
		ReadTimeout:    readTime,
		WriteTimeout:   answerTime,
		IdleTimeout:    idleTime,
		ConnState:      newConnectionLimit(maxConnections).track,
		// Whoever can connect can cause these lines.
		ErrorLog:                     slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		DisableGeneralOptionsHandler: true,
	}
}

// connectionLimit bounds the open connections. A newcomer displaces the one that has been silent for longest: if it had to
// queue, idle connections could keep out the probe that decides whether the instance is killed.
type connectionLimit struct {
	most  int
	mutex sync.Mutex
	turn  uint64
	// silent has every open connection, with the turn at which it fell silent, or zero while it is being answered.
	silent map[net.Conn]uint64
}

func newConnectionLimit(most int) *connectionLimit {
	return &connectionLimit{most: most, silent: map[net.Conn]uint64{}}
}

func (s *connectionLimit) track(conn net.Conn, state http.ConnState) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, known := s.silent[conn]; !known && state != http.StateNew {
		return
	}
	switch state {
	case http.StateNew, http.StateIdle:
		s.turn++
		s.silent[conn] = s.turn
	case http.StateActive:
		s.silent[conn] = 0
	default:
		delete(s.silent, conn)
	}
	if len(s.silent) <= s.most {
		return
	}
	for other, since := range s.silent {
		if since != 0 && since < s.silent[conn] {
			conn = other
		}
	}
	delete(s.silent, conn)
	conn.Close()
}
