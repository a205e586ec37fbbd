package harness

import (
	"fmt"
	"os/exec"
)

// LimitFileSize makes the process's writes fail past this offset of any file, its log included. It needs prlimit.
func (p *Process) LimitFileSize(bytes int) error {
	_, err := Output(exec.Command("prlimit", fmt.Sprint("--pid=", p.cmd.Process.Pid), fmt.Sprint("--fsize=", bytes)))
	return err
}
