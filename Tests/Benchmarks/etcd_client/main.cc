// `workloads play` for etcd: it reads the same commands, and puts one small key over gRPC and TLS. It uses a completion
// queue on one thread, so that it leaves the processors to the servers.
//
//     etcd_client ENDPOINT CERTIFICATE

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

#include "etcd.grpc.pb.h"

using namespace etcdserverpb;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

static double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Put {
    grpc::ClientContext context;
    PutResponse response;
    grpc::Status status;
    std::unique_ptr<grpc::ClientAsyncResponseReader<PutResponse>> reader;
    Clock::time_point start = Clock::now();
};

static std::unique_ptr<KV::Stub> store;
static grpc::CompletionQueue* queue;

static void begin_put(std::chrono::milliseconds timeout) {
    auto* put = new Put;
    PutRequest request;
    request.set_key("score");
    request.set_value("1");
    put->context.set_deadline(std::chrono::system_clock::now() + timeout);
    put->reader = store->AsyncPut(&put->context, request, queue);
    put->reader->Finish(&put->response, &put->status, put);
}

static std::unique_ptr<Put> next_put() {
    void* tag;
    bool is_ok;
    if (!queue->Next(&tag, &is_ok)) std::exit(1);
    return std::unique_ptr<Put>(static_cast<Put*>(tag));
}

static void measure_actions(int in_flight, double seconds) {
    std::vector<double> times;
    auto start = Clock::now();
    for (int count = 0; count < in_flight; count++) begin_put(30s);
    while (in_flight > 0) {
        auto put = next_put();
        if (!put->status.ok()) std::exit(1);
        times.push_back(seconds_since(put->start));
        if (seconds_since(start) < seconds) begin_put(30s); else in_flight--;
    }
    double rate = times.size() / seconds_since(start);
    std::sort(times.begin(), times.end());
    std::cout << "{\"median\": " << times[times.size() / 2] << ", \"rate\": " << rate << "}" << std::endl;
}

// A put that went to a lost leader is never answered, so each gives up soon and the next one is tried.
static void measure_gap() {
    for (auto start = Clock::now(), answered = start; seconds_since(start) < 60;) {
        begin_put(50ms);
        if (!next_put()->status.ok()) continue;
        if (double gap = seconds_since(answered); gap > 0.5) {
            std::cout << "{\"gap\": " << gap << "}" << std::endl;
            return;
        }
        answered = Clock::now();
    }
    std::exit(1);
}

int main(int count, char** words) {
    if (count != 3) return 2;
    std::stringstream certificate;
    certificate << std::ifstream(words[2]).rdbuf();
    grpc::SslCredentialsOptions tls;
    tls.pem_root_certs = certificate.str();
    grpc::ChannelArguments arguments;
    arguments.SetSslTargetNameOverride("camera");
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    auto channel = grpc::CreateCustomChannel(words[1], grpc::SslCredentials(tls), arguments);
    if (!channel->WaitForConnected(std::chrono::system_clock::now() + 20s)) return 1;
    store = KV::NewStub(channel);
    queue = new grpc::CompletionQueue;
    std::cout << "{}" << std::endl;
    for (std::string command; std::cin >> command;) {
        int in_flight;
        double seconds;
        if (command == "gap") measure_gap();
        else if (std::cin >> in_flight >> seconds) measure_actions(in_flight, seconds);
    }
    std::_Exit(0);
}
