"""The works that the methods paragraph cites."""

WORKS = {
    "Baevski et al. 2020": "Baevski, A., Zhou, Y., Mohamed, A. and Auli, M. (2020). wav2vec 2.0: A framework for "
    "self-supervised learning of speech representations. Advances in Neural Information Processing Systems 33.",
    "Brown et al. 2008": "Brown, C. H., Holman, E. W., Wichmann, S. and Velupillai, V. (2008). Automated "
    "classification of the world's languages: A description of the method and preliminary results. STUF 61, 285–308.",
    "Estabrook et al. 1985": "Estabrook, G. F., McMorris, F. R. and Meacham, C. A. (1985). Comparison of undirected "
    "phylogenetic trees based on subtrees of four evolutionary units. Systematic Zoology 34, 193–200.",
    "Felsenstein 1985": "Felsenstein, J. (1985). Confidence limits on phylogenies: An approach using the bootstrap. "
    "Evolution 39, 783–791.",
    "Hauer and Kondrak 2011": "Hauer, B. and Kondrak, G. (2011). Clustering semantically equivalent words into "
    "cognate sets in multilingual lists. Proceedings of IJCNLP 2011, 865–873.",
    "Holland et al. 2002": "Holland, B. R., Huber, K. T., Dress, A. and Moulton, V. (2002). δ plots: A tool for "
    "analyzing phylogenetic distance data. Molecular Biology and Evolution 19, 2051–2059.",
    "Holm 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
    "Statistics 6, 65–70.",
    "Mantel 1967": "Mantel, N. (1967). The detection of disease clustering and a generalized regression approach. "
    "Cancer Research 27, 209–220.",
    "Radford et al. 2023": "Radford, A., Kim, J. W., Xu, T., Brockman, G., McLeavey, C. and Sutskever, I. (2023). "
    "Robust speech recognition via large-scale weak supervision. Proceedings of ICML 2023, 28492–28518.",
    "Rama 2016": "Rama, T. (2016). Siamese convolutional networks for cognate identification. Proceedings of COLING "
    "2016, 1018–1027.",
    "Saitou and Nei 1987": "Saitou, N. and Nei, M. (1987). The neighbor-joining method: A new method for "
    "reconstructing phylogenetic trees. Molecular Biology and Evolution 4, 406–425.",
    "Shimodaira 2002": "Shimodaira, H. (2002). An approximately unbiased test of phylogenetic tree selection. "
    "Systematic Biology 51, 492–508.",
    "Shimodaira and Terada 2019": "Shimodaira, H. and Terada, Y. (2019). Selective inference for testing trees and "
    "edges in phylogenetics. Frontiers in Ecology and Evolution 7, 174.",
    "Smouse et al. 1986": "Smouse, P. E., Long, J. C. and Sokal, R. R. (1986). Multiple regression and correlation "
    "extensions of the Mantel test of matrix correspondence. Systematic Zoology 35, 627–632.",
}


def cited_in(text: str) -> list[str]:
    return [work for citation, work in WORKS.items() if citation in " ".join(text.split())]
