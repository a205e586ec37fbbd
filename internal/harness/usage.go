package harness

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// Linux reports CPU time to programs in hundredths of a second, whatever the kernel's own tick.
const clockTick = 10 * time.Millisecond

// CPU returns the user and system time that all threads of the process have used. It needs Linux.
func (p *Process) CPU() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	if err != nil {
		return 0, fmt.Errorf("reading the CPU time of %s: %w", p.cmd.Path, err)
	}
	// The second field is the program's name, which may hold spaces. utime and stime are the 14th and 15th.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	var total time.Duration
	for _, field := range fields[11:13] {
		ticks, err := strconv.Atoi(field)
		if err != nil {
			return 0, fmt.Errorf("reading the CPU time of %s: %w", p.cmd.Path, err)
		}
		total += time.Duration(ticks) * clockTick
	}
	return total, nil
}

// PeakRSS returns the most bytes that the process has ever had resident. It needs Linux.
func (p *Process) PeakRSS() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return 0, fmt.Errorf("reading the peak RSS of %s: %w", p.cmd.Path, err)
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0, fmt.Errorf("reading the peak RSS of %s: %w", p.cmd.Path, err)
	}
	return kib << 10, nil
}
