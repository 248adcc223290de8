#pragma once

#include "file_messages.h"
#include "protocol/cluster/settings.h"

/// What `evenkeel-relay ROLE` does.
namespace evenkeel::relay {

/// Beside the coordinator: runs the server, connects each agent's session to the home's socket, and serves
/// files. SIGHUP makes it read the members again.
int runHub(const Home& home);
/// Beside an agent: carries one session for the socket that it is passed.
int runSpoke(const Home& home);

/// For a keeper: brings an attempt's inputs into its scratch folder, and prints the bytes fetched and the
/// seconds taken.
int fetchInputs(const Home& home, AttemptId attempt);
int sendOutputs(const Home& home, AttemptId attempt, const std::vector<std::string>& outputs);
/// The checkpoint that it resumes, or its standard input.
int fetchWhole(const Home& home, AttemptId attempt, FileRequest::Action action, const std::string& path);
int sendCheckpoint(const Home& home, AttemptId attempt, const std::string& path);
/// Prints the same two numbers for a second's download.
int measureLink(const Home& home);

/// Writes the server's key and its certificate, which signs itself and is for `kServerName`.
void makeKeys(const ClusterFiles& files);
inline constexpr const char* kServerName = "evenkeel-cluster";

}  // namespace evenkeel::relay
