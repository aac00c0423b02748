"""The benchmarks' own experiments."""

# A server, and a client that waits for it. All time from one client's end to the next one's start is dead.
CLIENT_AND_SERVER = """%variables
N=[1-{runs}]
{variables}
%config
n_runs=1
%script@dut
echo EVENT ready
sleep 30
%script@generator waitfor=ready
began=$EPOCHREALTIME
{work}
echo RESULT-BEGAN $began
echo RESULT-ENDED $EPOCHREALTIME
"""

# The CPU time of every shell, Perl and sshd on a DUT that runs nothing but samplers.
SAMPLERS_ALONE = """%variables
{variables}
DURATION=20
%script@dut delay=2
processes=$(pgrep 'bash|perl|sshd')
ticks() {{
    sum=0
    for pid in $processes; do
        [ $pid != $$ ] && read -r -a stat 2>/dev/null </proc/$pid/stat && let 'sum += stat[13] + stat[14]'
    done
}}
ticks; before=$sum
sleep $DURATION
ticks
awk "BEGIN {{ print \\"RESULT-SAMPLERS_PERCENT\\", 100 * ($sum - $before) / $(getconf CLK_TCK) / $DURATION }}"
"""
