#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "base/domain/error.h"
#include "base/system/files.h"
#include "roles.h"

namespace evenkeel::relay {
namespace {

template <class Write>
std::string pemText(const Write& write) {
  const std::unique_ptr<BIO, int (*)(BIO*)> memory(BIO_new(BIO_s_mem()), BIO_free);
  BUF_MEM* text = nullptr;
  if (write(memory.get()) != 1 || BIO_ctrl(memory.get(), BIO_C_GET_BUF_MEM_PTR, 0, &text) != 1)
    throw Error("OpenSSL cannot write a key");
  return {text->data, text->length};
}

}  // namespace

void makeKeys(const ClusterFiles& files) {
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                                           EVP_PKEY_free);
  const std::unique_ptr<X509, void (*)(X509*)> owner(X509_new(), X509_free);
  X509* certificate = owner.get();
  if (!key || !owner) throw Error("OpenSSL cannot make a key");
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1);
  // It is trusted because it is pinned. Dates would only shut out a board whose clock is not set.
  ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "19700101000000Z");
  ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z");
  X509_NAME* name = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>(kServerName),
                             -1, -1, 0);
  X509_set_issuer_name(certificate, name);
  X509_set_pubkey(certificate, key.get());
  X509_EXTENSION* alias = X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name,
                                              (std::string("DNS:") + kServerName).c_str());
  X509_add_ext(certificate, alias, -1);
  X509_EXTENSION_free(alias);
  if (X509_sign(certificate, key.get(), EVP_sha256()) == 0) throw Error("OpenSSL cannot sign a certificate");
  writeFile(files.path("key.pem"), pemText([&](BIO* out) {
              return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
            }),
            0600);
  writeFile(files.path("certificate.pem"),
            pemText([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }));
}

}  // namespace evenkeel::relay
