package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
)

const nodes = 4

// The partition short takes no job of over a minute.
const slurmConfig = `ClusterName=throwaway
SlurmctldHost=%[1]s(127.0.0.1)
SlurmctldPort=%[4]d
SlurmUser=%[3]s
SlurmdUser=%[3]s
AuthInfo=socket=%[2]s/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=%[2]s/state
SlurmdSpoolDir=%[2]s/spool-%%n
SlurmctldPidFile=%[2]s/slurmctld.pid
SlurmdPidFile=%[2]s/%%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=100000
KillWait=2
MinJobAge=3600
MailProg=/bin/true
%[5]s
PartitionName=batch Nodes=ALL Default=YES
PartitionName=short Nodes=ALL MaxTime=1
`

func (c *Cluster) startSlurm(ctx context.Context) error {
	ports, err := freePorts(ctx, 1+nodes)
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	host, _, _ = strings.Cut(host, ".")
	var nodeLines []string
	for node := 1; node <= nodes; node++ {
		nodeLines = append(nodeLines, fmt.Sprintf("NodeName=n%d NodeHostname=%s NodeAddr=127.0.0.1 Port=%d CPUs=16", node, host, ports[node]))
	}
	err = errors.Join(
		c.write("slurm.conf", fmt.Sprintf(slurmConfig, host, c.Folder, c.user, ports[0], strings.Join(nodeLines, "\n"))),
		c.write("cgroup.conf", "CgroupPlugin=cgroup/v1\n"), // slurmd dies without it, though nothing uses a cgroup.
		c.write("munge.key", rand.Text()+rand.Text()),
		os.Mkdir(c.path("state"), 0o700),
	)
	if err != nil {
		return err
	}
	if err := c.startMunge(ctx); err != nil {
		return err
	}
	if err := c.serve("slurmctld", "-D", "-c"); err != nil {
		return err
	}
	for node := 1; node <= nodes; node++ {
		if err := c.serve("slurmd", "-D", "-N", fmt.Sprint("n", node)); err != nil {
			return err
		}
	}
	err = c.Await(ctx, "Slurm's nodes", func() bool {
		idle, _ := c.Run(ctx, "sinfo", "--noheader", "--partition=batch", "--format=%t %D")
		return idle == fmt.Sprint("idle ", nodes)
	})
	if err == nil {
		c.stops = append(c.stops, c.cancelJobs)
	}
	return err
}

func (c *Cluster) startMunge(ctx context.Context) error {
	err := c.serve("munged", "--foreground", "--force", "--key-file="+c.path("munge.key"), "--socket="+c.path("munge.sock"),
		"--pid-file="+c.path("munge.pid"), "--seed-file="+c.path("munge.seed"))
	if err != nil {
		return err
	}
	return c.Await(ctx, "munge", func() bool {
		_, err := os.Stat(c.path("munge.pid"))
		return err == nil
	})
}

// cancelJobs keeps jobs' processes from outliving Slurm.
func (c *Cluster) cancelJobs() {
	ctx := context.Background()
	_ = c.Await(ctx, "the jobs' end", func() bool {
		_, _ = c.Run(ctx, "scancel", "--user="+c.user)
		jobs, _ := c.Run(ctx, "squeue", "--noheader")
		return jobs == ""
	})
}
