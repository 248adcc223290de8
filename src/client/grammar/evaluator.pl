#!/usr/bin/perl
# Evaluates the Perl in replacement strings. perl.cpp is the other end of descriptor 3.
use strict;
use warnings;

# First, so that an expression sees none of this file's variables. It is written without strictures.
sub compiled {    ## no critic (RequireArgUnpacking)
    return eval "no strict; no warnings; sub { $_[0]\n}";    ## no critic (ProhibitStringyEval)
}

our ( @arg, $job );    ## no critic (ProhibitPackageVars)
$job = bless {};       ## no critic (ProhibitOneArgBless)
my ( $sequence, $slot, $total, $outcome, @expressions );

sub seq        { return $sequence }
sub slot       { return $slot }
sub total_jobs { return $total }
sub skip       { $outcome = 'skip';                       return }
sub uq         { $outcome = 'bare' if $outcome ne 'skip'; return }
sub hash       { my ($text) = @_; require B; return B::hash($text) }
sub pQ         { my ($text) = @_; return $text =~ s/([\\"\$\@])/\\$1/grx }

sub Q {
    my ($text) = @_;
    return $text if $text =~ m{\A[-\w.+/]+\z}ax;
    return q{'} . ( $text =~ s/'/'"'"'/grx ) . q{'};
}

sub now { my ($format) = @_; require POSIX; return POSIX::strftime( $format, localtime ) }
sub yyyy_mm_dd_hh_mm_ss { return now('%Y-%m-%dT%H:%M:%S') }
sub yyyy_mm_dd_hh_mm    { return now('%Y-%m-%dT%H:%M') }
sub yyyy_mm_dd          { return now('%Y-%m-%d') }
sub hh_mm_ss            { return now('%H:%M:%S') }
sub hh_mm               { return now('%H:%M') }
sub yyyymmddhhmmss      { return now('%Y%m%d%H%M%S') }
sub yyyymmddhhmm        { return now('%Y%m%d%H%M') }
sub yyyymmdd            { return now('%Y%m%d') }
sub hhmmss              { return now('%H%M%S') }
sub hhmm                { return now('%H%M') }

sub compile {
    my ( $code, @captures ) = @_;
    $code =~ s/\$\$(\d)/\${capture_$1}/gx;
    my $names = join q{,}, map { "\$capture_$_" } 0 .. @captures;
    push @expressions, [ compiled("my ($names) = \@_; $code") || die("$@\n"), undef, @captures ];
    return $#expressions;
}

sub evaluate {
    my ( $number, $argument, @rest ) = @_;
    ( $sequence, $slot, $total, @rest ) = @rest;
    @arg = ( undef, @rest );
    my ( $expression, @captures ) = @{ $expressions[$number] };
    local $_ = $argument;
    $expression->(@captures);
    die "the result holds a NUL byte\n" if defined && /\0/x;
    return $_ // q{};
}

sub field {
    my ($link) = @_;
    local $/ = "\0";
    my $text = readline($link) // exit;
    chomp $text;
    return $text;
}

# Ctrl-C is for the command that started this.
local $SIG{INT} = 'IGNORE';
open my $link, '+<&=', 3 or die "no link: $!\n";    ## no critic (RequireBriefOpen)
binmode $link;
while (1) {
    my ( $action, @fields ) = map { field($link) } 1 .. field($link);
    $outcome = 'quoted';
    my $text = eval { $action eq 'compile' ? compile(@fields) : evaluate(@fields) };
    my $reply = defined $text ? "$outcome\0$text\0" : "error\0" . ( "$@" =~ tr/\0//dr ) . "\0";
    utf8::downgrade( $reply, 1 ) or utf8::encode($reply);
    syswrite $link, $reply;
}
