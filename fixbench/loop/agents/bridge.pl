# bridge.pl PORT COMMAND...: runs the command, and carries its connections to that loopback port over our own input and
# output. Perl, because every Debian image has it, whatever the task's language.
#
# Each way, a line is "ID HEX": bytes of one connection, or with no bytes its end. ID 0 is the command's output.
use strict;
use Fcntl;
use POSIX qw(WNOHANG);
use Socket qw(:DEFAULT IPPROTO_TCP TCP_NODELAY);

my ($port, @command) = @ARGV;
my $listener;
socket($listener, PF_INET, SOCK_STREAM, 0) && bind($listener, sockaddr_in($port, inet_aton("127.0.0.1")))
    && listen($listener, 128) && pipe(my $output, my $written) or die "bridge: $!\n";
my $agent = fork // die "bridge: $!\n";
unless ($agent) {
    setpgrp;
    open STDIN, "<", "/dev/null";
    open STDOUT, ">&", $written;
    open STDERR, ">&", $written;
    exec { $command[0] } @command or exit 127;
}
close $written;
$| = 1;
$SIG{PIPE} = "IGNORE";
$SIG{CHLD} = sub { };

my ($last_id, $input, %open, %unsent, %ending) = (0, "");
sub add { fcntl($_[1], F_SETFL, O_NONBLOCK); $open{ $_[0] } = $_[1]; $unsent{ $_[0] } = "" }
sub drop { close delete $open{ $_[0] }; delete $unsent{ $_[0] }; delete $ending{ $_[0] }; print "$_[0] \n" }
sub carry {
    my $size = sysread($open{ $_[0] }, my $data, 65536);
    if ($size) { print "$_[0] ", unpack("H*", $data), "\n" } elsif (defined $size || !$!{EAGAIN}) { drop($_[0]) }
    $size;
}
add(0, $output);

until (waitpid($agent, WNOHANG) > 0) {
    my ($readable, $writable) = ("", "");
    vec($readable, fileno $_, 1) = 1 for \*STDIN, values %open, keys %open < 32 ? $listener : ();
    vec($writable, fileno $open{$_}, 1) = 1 for grep { length $unsent{$_} } keys %open;
    select($readable, $writable, undef, 0.1) > 0 or next;
    vec($readable, fileno $open{$_}, 1) and carry($_) for keys %open;
    if (vec($readable, fileno $listener, 1) && accept(my $client, $listener)) {
        setsockopt($client, IPPROTO_TCP, TCP_NODELAY, 1);
        add(++$last_id, $client);
    }
    if (vec($readable, 0, 1)) {
        sysread(STDIN, $input, 65536, length $input) or exit 1;
        for (split /\n/, substr($input, 0, rindex($input, "\n") + 1, "")) {
            my ($id, $hex) = split / /;
            next unless $open{$id};
            if (length $hex) { $unsent{$id} .= pack("H*", $hex) } else { $ending{$id} = 1 }
        }
    }
    # No write waits, so an agent that does not read cannot hold up the supervisor.
    for my $id (keys %open) {
        substr($unsent{$id}, 0, syswrite($open{$id}, $unsent{$id}) // 0, "") if length $unsent{$id};
        drop($id) if $ending{$id} && !length $unsent{$id};
    }
}
my $status = $?;
for (1 .. 16) { $open{0} && carry(0) or last }
exit($status & 127 ? 128 + ($status & 127) : $status >> 8);
