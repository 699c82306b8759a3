looplag(1)

# NAME

looplag - show how long work waits on an event loop, and which line blocked it

# SYNOPSIS

*looplag* [*watch*] [_options_] [_target_]++
*looplag record* [_options_] _target_ *-o* _file_++
*looplag report* [_options_] _file_...++
*looplag replay* [_options_] _file_++
*looplag gate* [_options_] (_target_ | _file_)++
*looplag diff* [_options_] _old_ _new_++
*looplag serve* [_options_] _target_++
*looplag doctor* [_pid_]

# DESCRIPTION

*looplag* measures the event loops of running processes from the kernel, with
eBPF. The process is not restarted, changed, signalled or stopped. Measuring
needs root and Linux 5.15 or later with BTF; reading a recording needs neither.

A _turn_ runs from the moment a loop is woken to its next wait. The _delay_ is
how long work that arrives at a random instant waits for the turn to end, so
its percentiles are weighted by time. A _stall_ is a turn longer than the
threshold, and its _culprit_ is the line of the program that held most of it.
_Own time_ leaves out waiting for a CPU, throttling and being stopped.

A _duration_ needs a unit: 500us, 10ms, 1.5s, 2m. SIGINT and SIGTERM end a run
with its output whole.

*-h*, *--help*
	List the commands, or after a command its options and examples.

*--version*
	Print the version.

# TARGETS

These apply to *watch*, *record*, *gate* and *serve*. A target includes its
threads and descendants, present and future.

_pid_..., *-p*, *--pid* _pid_[,_pid_]
	Running processes.

*--cgroup* _path_
	Every process in a cgroup, such as a container or a service. The path is a
	directory under /sys/fs/cgroup, or as /proc/_pid_/cgroup gives it.

*--* _program_ [_argument_...]
	Launch a command, as the user who called *sudo*(8).

*-d*, *--duration* _duration_
	End after this long.

*--threshold* _duration_
	A longer turn is a stall. The default is 10ms, and the least is 100us.

*--profile*
	Sample every turn, not only stalls, for a flame graph of all busy time.

*--hook* _kind_
	One of fentry, tracepoint and raw. The default is the cheapest that works.

# COMMANDS

## watch

Shows a dashboard on a terminal, where *?* lists the keys. With no target, it
offers a list of processes. Piped, it prints a line for each second and for each
stall.

*--json*
	Print the recording's JSON Lines instead.

*--plain*
	Print those lines even on a terminal.

## record

Writes a recording, and then prints a summary. The recording stays readable if
the run is cut short.

*-o*, *--output* _file_
	The recording, created with mode 0600; *-* is standard output.

*--force*
	Replace that file if it exists.

## report

Reports on recordings, plain or gzip; *-* is standard input. Several are merged.

*-f*, *--format* _name_
	One of text, json, html, folded, pprof, cpuprofile and trace.

*-o*, *--output* _file_
	Write to this file, whose ending can imply the format.

*--force*
	Replace that file even if it is a recording.

*--from* _duration_, *--to* _duration_
	Only this range, counted from the start of the recording.

*-p*, *--pid* _pid_[,_pid_]
	Only these processes.

*--cause* _cause_[,_cause_]
	Only stalls with these causes: cpu, gc, file, network, child, lock, sleep,
	paging, runqueue, throttled, stopped, unknown.

*--stalls-only*
	Export stall time even if the run was recorded with *--profile*.

## replay

Shows the dashboard on a recording.

*--from* _duration_
	Play from this long after the start.

*--speed* _factor_
	Play this many times as fast, from 0.25 to 64.

## gate

Fails if a loop is over budget or hangs, and names the lines to blame. Each loop
is judged by itself, on own time. Start-up and package managers are not judged.
With no budget and no baseline, the budget is a p99 of 10ms.

*--p50*, *--p90*, *--p95*, *--p99*, *--p999* _duration_
	A budget for that percentile of delay.

*--percentile* _p_=_duration_
	A budget for any percentile, such as 99.5=20ms.

*--max* _duration_
	A budget for the longest turn.

*--stalls* _number_
	A budget for the number of stalls.

*--utilization* _percent_
	A budget for the share of time in turns, such as 70%.

*--baseline* _file_
	Fail if the run is worse than this recording by more than noise.

*--budgets* _file_
	Read lines such as "p99 = 10ms". The keys are the percentiles, max, stalls,
	utilization, wall, warmup, ignore and only.

*--wall*
	Judge wall time.

*--warmup* _duration_
	Leave out this much after a loop's first poll, and of the load.

*--ignore* _pattern_
	Accept, and still list, the stalls of a function or a file. Repeatable.

*--only* _pattern_
	Judge only programs or scripts with this name. Repeatable.

*--load* _command_
	Run this shell command once the server is ready, judge only that time, and
	then stop a server that *looplag* launched.

*--port* _port_
	The server is ready when this loopback port accepts.

*--timeout* _duration_
	Give up on a start-up or a stall after this long. The default is 60s.

*--junit* _file_
	Write JUnit XML.

*-o*, *--output* _file_
	Keep a recording of the run.

*--force*
	Replace that file if it exists.

## diff

Says which percentiles moved by more than noise between two recordings, and
which culprits are new, worse or gone.

*--budgets*, *--wall*, *--warmup*, *--ignore*, *--only*
	As for *gate*. The budgets in a file are not checked.

## serve

Serves Prometheus metrics at /metrics.

*-l*, *--listen* _host_:_port_
	The default is 127.0.0.1:9464.

*-o*, *--output* _file_
	Also write a recording.

*--force*
	Replace that file if it exists.

## doctor

Says whether this machine, and a given process, can be measured, and what to do
where they cannot.

# EXIT STATUS

*0*
	Done; for *gate*, within budget.

*1*
	For *gate*: over budget, hung, or worse than the baseline.

*2*
	Wrong usage, bad input, or a machine that cannot do it.

*3*
	No verdict: no loop was seen, or data that the verdict needs was lost.

*4*
	The launched command, or the load, failed.

# ENVIRONMENT

*SUDO_UID*, *SUDO_GID*
	The user who owns output files and runs launched commands.

*NO_COLOR*
	Draw the dashboard without colour.

*TMPDIR*
	Where the dashboard logs the output of a launched command.

*GITHUB_ACTIONS*, *GITHUB_WORKSPACE*, *GITHUB_STEP_SUMMARY*
	Make *gate* annotate the guilty lines and write a job summary.

# EXAMPLES

Watch a slow server:

	sudo looplag 4242

Record it, and make a page with a flame graph:

	sudo looplag record 4242 -d 30s -o slow.jsonl++
looplag report slow.jsonl -o slow.html

Fail a build that blocks the loop:

	sudo looplag gate --max 50ms --port 3000 --load ./smoke.sh -- npm start

# SEE ALSO

The pages in docs/ of the source, which the Debian package installs in
/usr/share/doc/looplag.
