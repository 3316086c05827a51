// The calls of `workloads`, with gRPC over TLS. It uses completion queues, which are gRPC's fastest way.
//
//     grpc-pair serve PORT CERTIFICATE KEY
//     grpc-pair call ENDPOINT CERTIFICATE IN-FLIGHT SECONDS

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <vector>

#include "zoom.grpc.pb.h"

using Clock = std::chrono::steady_clock;

static std::string contents(const char* path) {
    std::stringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

static double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Incoming {
    grpc::ServerContext context;
    Factor request;
    grpc::ServerAsyncResponseWriter<Factor> writer{&context};
    bool is_answered = false;
};

static int serve(const std::string& port, const char* certificate, const char* key) {
    grpc::SslServerCredentialsOptions tls;
    tls.pem_key_cert_pairs.push_back({contents(key), contents(certificate)});
    Camera::AsyncService service;
    grpc::ServerBuilder builder;
    builder.AddListeningPort("0.0.0.0:" + port, grpc::SslServerCredentials(tls)).RegisterService(&service);
    auto queue = builder.AddCompletionQueue();
    auto server = builder.BuildAndStart();
    auto await_call = [&] {
        auto* call = new Incoming;
        service.RequestZoom(&call->context, &call->request, &call->writer, queue.get(), queue.get(), call);
    };
    for (int count = 0; count < 128; count++) await_call();
    void* tag;
    bool is_ok;
    while (queue->Next(&tag, &is_ok)) {
        auto* call = static_cast<Incoming*>(tag);
        if (call->is_answered || !is_ok) {
            delete call;
            await_call();
            continue;
        }
        Factor reply;
        reply.set_value(std::min(call->request.value(), 8.0));
        call->is_answered = true;
        call->writer.Finish(reply, grpc::Status::OK, call);
    }
    return 0;
}

struct Outgoing {
    grpc::ClientContext context;
    Factor reply;
    grpc::Status status;
    std::unique_ptr<grpc::ClientAsyncResponseReader<Factor>> reader;
    Clock::time_point start = Clock::now();
};

static int call(const char* endpoint, const char* certificate, int in_flight, double seconds) {
    grpc::SslCredentialsOptions tls;
    tls.pem_root_certs = contents(certificate);
    grpc::ChannelArguments arguments;
    arguments.SetSslTargetNameOverride("camera");
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    auto channel = grpc::CreateCustomChannel(endpoint, grpc::SslCredentials(tls), arguments);
    if (!channel->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds(20))) return 1;
    auto camera = Camera::NewStub(channel);
    grpc::CompletionQueue queue;
    auto begin = [&] {
        auto* call = new Outgoing;
        Factor request;
        request.set_value(2);
        call->context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(30));
        call->reader = camera->AsyncZoom(&call->context, request, &queue);
        call->reader->Finish(&call->reply, &call->status, call);
    };
    std::vector<double> times;
    auto start = Clock::now();
    for (int count = 0; count < in_flight; count++) begin();
    void* tag;
    bool is_ok;
    while (in_flight > 0 && queue.Next(&tag, &is_ok)) {
        std::unique_ptr<Outgoing> call(static_cast<Outgoing*>(tag));
        if (!call->status.ok() || call->reply.value() != 2) return 1;
        times.push_back(seconds_since(call->start));
        call.reset();
        if (seconds_since(start) < seconds) begin(); else in_flight--;
    }
    double rate = times.size() / seconds_since(start);
    std::sort(times.begin(), times.end());
    std::printf("{\"median\": %g, \"rate\": %g}\n", times[times.size() / 2], rate);
    return 0;
}

int main(int count, char** words) {
    if (count == 5) return serve(words[2], words[3], words[4]);
    if (count == 6) return call(words[2], words[3], std::stoi(words[4]), std::stod(words[5]));
    return 2;
}
