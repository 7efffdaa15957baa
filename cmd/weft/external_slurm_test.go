package main

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// slurmConfig takes the folder, the user, two ports and an address.
const slurmConfig = `ClusterName=weft
SlurmctldHost=localhost(%[5]s)
SlurmctldPort=%[3]d
SlurmdPort=%[4]d
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=%[2]s
SlurmdUser=%[2]s
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MaxArraySize=4
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd.pid
SlurmctldLogFile=%[1]s/slurmctld.log
SlurmdLogFile=%[1]s/slurmd.log
NodeName=node NodeHostname=localhost NodeAddr=%[5]s CPUs=8
PartitionName=usual Nodes=node Default=YES State=UP
PartitionName=other Nodes=node State=UP
`

// slurmAddress returns the address of the host's name, the only one to which
// the daemons can be confined. They check no credentials, so it must be loopback.
func slurmAddress(t *testing.T) string {
	host, _ := os.Hostname()
	address, err := net.ResolveIPAddr("ip4", host)
	if err == nil && address.IP.IsLoopback() {
		return address.String()
	}
	stop := t.Skipf
	if _, required := os.LookupEnv("WEFT_REQUIRE_TOOLS"); required {
		stop = t.Fatalf
	}
	stop("the host's name %q must resolve to a loopback address: got %v, %v", host, address, err)
	return ""
}

func freeSlurmPort(t *testing.T, address string) int {
	listener, err := net.Listen("tcp", address+":0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// startSlurm returns a folder whose commands reach a one-node Slurm that lasts
// as long as the test.
func startSlurm(t *testing.T) sweepFolder {
	daemons := [][]string{{requireProgram(t, "slurmctld"), "-D"}, {requireProgram(t, "slurmd"), "-D", "-N", "node"}}
	requireProgram(t, "sbatch")
	address := slurmAddress(t)
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	f := newSweepFolder(t)
	f.env = append(f.env, "SLURM_CONF="+filepath.Join(f.dir, "slurm.conf"))
	f.write("slurm.conf", fmt.Sprintf(slurmConfig, f.dir, me.Username, freeSlurmPort(t, address), freeSlurmPort(t, address), address))
	for _, args := range daemons {
		daemon := f.command(args[0], args[1:]...)
		if err := daemon.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = daemon.Process.Signal(syscall.SIGTERM)
			if err := daemon.Wait(); t.Failed() {
				t.Logf("%s: %v\n%s", args[0], err, f.read(filepath.Base(args[0])+".log"))
			}
		})
	}
	f.awaitOutput("idle", "sinfo", "--noheader", "--format=%T")
	t.Cleanup(func() {
		_ = f.command("scancel", "--user="+me.Username).Run() // a failed test may leave jobs
		f.awaitOutput("", "squeue", "--noheader")
	})
	return f
}

func (f sweepFolder) awaitOutput(want, program string, args ...string) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		output, err := f.command(program, args...).Output()
		if err == nil && strings.TrimSpace(string(output)) == want {
			return
		}
		if time.Now().After(deadline) {
			f.t.Fatalf("%s: got %q and %v, want %q", program, output, err, want)
		}
	}
}

func TestExternalSlurmSweep(t *testing.T) {
	f := startSlurm(t)
	f.env = append(f.env, "AS_SEND_LAT=2")
	const shared = "$(touch injected) 'a,b' %j"
	f.writeWorkload("$(touch injected)", 4096)
	f.writeWorkload("=1+1", 8192)
	f.write("grid.yaml", tinyTopology+"workload: ['$(touch injected)', '=1+1']\nflags: {stop-at: [null, 1us], replay: false}\n")

	f.sweep(1, "grid.yaml", "-o", "local")
	f.sweep(1, "grid.yaml", "-o", shared, "--slurm", "--", "-p", "other", "--job-name=`touch injected`", "--export=GORACE")
	got, want := f.read(shared+"/results.csv"), f.read("local/results.csv")
	if got != want || strings.Count(got, ",ok,") != 2 || strings.Count(got, "stop time") != 2 {
		t.Errorf("got\n%swant two finished and two stopped points, as in\n%s", got, want)
	}
	f.awaitOutput("other `touch injected`", "squeue", "--noheader", "--states=all", "--format=%P %j", "--jobs=1_0")
	for _, pattern := range []string{"injected", "*/injected", "*/points/*/injected"} {
		if found, _ := filepath.Glob(filepath.Join(f.dir, pattern)); len(found) > 0 {
			t.Errorf("a shell ran a name, and made %q", found)
		}
	}

	if output := f.sweep(1, "grid.yaml", "-o", shared, "--slurm", "--", "-p", "none"); !strings.Contains(output, "no job was submitted") ||
		!strings.Contains(output, "2 of 4 points to run") || f.read(shared+"/results.csv") != want {
		t.Errorf("with an unknown partition, got\n%s", output)
	}

	if output := f.sweep(1, "grid.yaml", "-o", shared, "--slurm", "--", "--input=missing"); strings.Count(output, "no result from Slurm task") != 2 {
		t.Errorf("with tasks that cannot start, got\n%s", output)
	}

	f.writeWorkload("=1+1", endlessBytes)
	if status := f.stopSweep("waiting for Slurm job", syscall.SIGINT, "grid.yaml", "-o", shared, "--slurm"); status != 130 {
		t.Errorf("got status %d after an interrupt, want 130", status)
	}
	f.awaitOutput("", "squeue", "--noheader")
}

func TestExternalSlurmSweepResumes(t *testing.T) {
	// Under nohup the sweeps would ignore a hang-up, unless their parent catches it.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	f := startSlurm(t)
	f.writeWorkload("a", 4096)
	f.writeWorkload("b", endlessBytes)

	// Six points need two arrays. The first is held, so that it outlasts the kill.
	f.write("grid.yaml", tinyTopology+"workload: a\nseed: [1, 2, 3, 4, 5, 6]\n")
	f.stopSweep("waiting for Slurm job 1", syscall.SIGKILL, "grid.yaml", "-o", "out", "--slurm", "--", "--hold")
	sweep := f.start("sweep", "grid.yaml", "-o", "out", "--slurm", "--metrics", "127.0.0.1:0")
	url := sweep.metricsURL()
	sweep.await("waiting for Slurm job 1, in which an earlier sweep left 4 of the points")
	awaitSeries(t, url, pointSeries("", 4, 0, 2, 0)...)
	f.awaitOutput("", "scontrol", "release", "1")
	if status := sweep.wait(); status != 0 || strings.Count(f.read("out/results.csv"), ",ok,") != 6 {
		t.Errorf("got status %d and\n%s", status, f.read("out/results.csv"))
	}
	f.wantTasks(6)

	// A running point is waited for after a hang-up, and fails if its task is lost.
	f.write("grid.yaml", tinyTopology+everyPacket+"workload: b\n")
	sweep = f.start("sweep", "grid.yaml", "-o", "out", "--slurm")
	job := strings.TrimPrefix(sweep.await("waiting for Slurm job "), "waiting for Slurm job ")
	f.awaitOutput("RUNNING", "squeue", "--noheader", "--format=%T")
	sweep.signal(syscall.SIGHUP)
	sweep = f.start("sweep", "grid.yaml", "-o", "out", "--slurm", "--metrics", "127.0.0.1:0")
	awaitSeries(t, sweep.metricsURL(), pointSeries("", 0, 1, 0, 0)...)
	f.awaitOutput("", "scancel", job)
	if status := sweep.wait(); status != exitFailed || !strings.Contains(f.read("out/results.csv"), ",failed,") {
		t.Errorf("got status %d and\n%s", status, f.read("out/results.csv"))
	}
	f.wantTasks(7)

	// Another folder's job is not waited for, whatever its id.
	f.stopSweep("waiting for Slurm job", syscall.SIGKILL, "grid.yaml", "-o", "out", "--slurm", "--", "--hold")
	if err := os.CopyFS(filepath.Join(f.dir, "copy"), os.DirFS(filepath.Join(f.dir, "out"))); err != nil {
		t.Fatal(err)
	}
	f.stopSweep("waiting for Slurm job", syscall.SIGINT, "grid.yaml", "-o", "copy", "--slurm", "--", "--hold")
	f.awaitOutput(filepath.Join(f.dir, "out"), "squeue", "--noheader", "--format=%Z")

	// Interrupting a sweep cancels the array that it has taken over.
	f.stopSweep("waiting for Slurm job", syscall.SIGINT, "grid.yaml", "-o", "out", "--slurm")
	f.awaitOutput("", "squeue", "--noheader")
	f.wantTasks(9)
	if receipts, _ := filepath.Glob(filepath.Join(f.dir, "*/slurm/*.job")); len(receipts) > 0 {
		t.Errorf("%q are left", receipts)
	}
}

// wantTasks checks how many tasks Slurm has ever been given.
func (f sweepFolder) wantTasks(want int) {
	f.t.Helper()
	listing, err := f.command("squeue", "--noheader", "--states=all", "--array", "--format=%i").Output()
	if tasks := strings.Fields(string(listing)); err != nil || len(tasks) != want {
		f.t.Errorf("got the tasks %q and %v, want %d", tasks, err, want)
	}
}
